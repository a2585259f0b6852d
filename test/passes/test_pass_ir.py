"""Runs each pass alone in opt. A case with CHECK lines goes to FileCheck; one without them must
come out as it went in."""

import re
from pathlib import Path

import pytest

from support import paths
from support.twins import llvm_tool, run

CASES = sorted((Path(__file__).parent / "cases").glob("*.ll"))


def optimise(case, *passes):
    return run(llvm_tool("opt"), f"-load-pass-plugin={paths.PASSES}", "-S",
               f"-passes={','.join([*passes, 'verify'])}", case).stdout


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.stem)
def test_case(case):
    name = re.search(r"; PASSES: (\S+)", case.read_text())[1]
    result = optimise(case, name)
    if "; CHECK" in case.read_text():
        run(llvm_tool("FileCheck"), case, stdin=result)
        assert optimise(case, name, name) == result
    else:
        assert result == optimise(case)
