"""The tests that need AFL++ 5 pass in Debian unstable, and none of them is skipped there."""

import os
import subprocess

import pytest

from inner import run_suite
from support import paths

UNSTABLE = paths.TESTS / "systems" / "unstable"

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a Debian system")


@pytest.fixture(scope="module")
def built():
    subprocess.run([UNSTABLE, "make", f"-j{os.cpu_count()}", "WERROR=1"], check=True)


@pytest.mark.parametrize("name", ["beside", "cmplog", "futex"])
def test_under_afl_5(name, built):
    results = run_suite(f"test/afl/test_afl_{name}.py", launcher=[UNSTABLE])
    results.check_passed()
    assert results.named("SKIPPED") == []


def test_closurex_fuzz_under_afl_5(built):
    run_suite("test/fuzz", "test/triage/test_fuzzer_options.py", launcher=[UNSTABLE]).check_passed()
