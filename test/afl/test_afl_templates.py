"""Each template builds and fuzzes with the very commands in its opening comment; the demo runs."""

import os
import re
import shlex
import shutil
import signal

import pytest

from afl_support import run_tool
from support import paths
from support.stats import read_stats

TEMPLATES = paths.ROOT / "harness-template"


@pytest.mark.parametrize("name", ["command-line", "library", "deferred", "shared-library"])
def test_template(tmp_path, name):
    folder = shutil.copytree(TEMPLATES / name, tmp_path / name)
    [source] = folder.glob("*.c")
    compile_command, fuzz_command = map(shlex.split, re.findall(r"(?m)^//   (\S.*)",
                                                                source.read_text()))
    env = {"PATH": f"{paths.CC.parent}{os.pathsep}{os.environ['PATH']}", "CLOSUREX_MODE": "strict"}
    done = run_tool(folder, *compile_command, "-Wall", "-Wextra", "-Werror", env=env)
    assert done.returncode == 0, done
    done = run_tool(folder, fuzz_command[0], "-s", "1", "-t", "5000", "-E", "3000",
                    *fuzz_command[1:], env=env)
    assert done.returncode == 0, done.stdout[-2000:]

    stats = read_stats(folder / "out/default/fuzzer_stats")
    assert stats["stability"] == "100.00%"
    assert int(stats["corpus_found"]) > 0
    assert stats["saved_crashes"] == "0" or name == "command-line"


def test_demo(tmp_path):
    done = run_tool(tmp_path, paths.TESTS / "demo/run", "--seconds", "1", "--folder", "my demo")
    output = done.stdout.decode()
    assert done.returncode == 0, done
    assert re.search(r"(?m)^fork server +[\d,]+ +100.00%", output)
    assert re.search(r"(?m)^ClosureX +[\d,]+ +100.00%", output)
    assert "Crash found: SIGABRT" in output
    replay = shlex.split(output.splitlines()[-1])
    assert run_tool(tmp_path, *replay).returncode == -signal.SIGABRT
