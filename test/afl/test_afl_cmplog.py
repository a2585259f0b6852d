"""CmpLog solves an 8-byte comparison, however ClosureX and plain builds are mixed."""

import contextlib
import os
import signal

import pytest

from afl_support import afl_version
from support import paths
from support.fuzzer import Campaign, fuzz
from support.processes import running, wait_for
from support.stats import read_stats

MAGIC = (0x8d3f61c5e7a2490b).to_bytes(8, "little")

pytestmark = pytest.mark.skipif(
    afl_version() < (4, 21), reason="needs AFL++ 4.21c: Debian's 4.04c never runs the -c binary")


def check_solved(folder, target, cmplog):
    campaign = fuzz(folder, target, seeds=[b"12345678"], execs=20000, options=["-c", cmplog],
                    env={"AFL_BENCH_UNTIL_CRASH": "1", "CLOSUREX_MODE": "strict"})
    assert {path.read_bytes()[:8] for path in campaign.saved("crashes")} == {MAGIC}


@pytest.mark.parametrize("args", [["@@"], []], ids=["file", "stdin"])
@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix(build, tmp_path, main, second, args):
    check_solved(tmp_path, [build("magic.c", reference=main == "plain"), *args],
                 build("magic.c", reference=second == "plain", AFL_LLVM_CMPLOG="1"))


def test_both_servers_restore_in_place(build, tmp_path):
    with Campaign(tmp_path, [build("magic.c"), "@@"], seeds=[b"12345678"], execs=None,
                  options=["-c", build("magic.c", AFL_LLVM_CMPLOG="1")]) as campaign:
        for name in ("closurex_stats", "closurex_stats.cmplog"):
            path = campaign.instance / name
            wait_for(lambda: path.exists() and int(read_stats(path)["runs_in_place"]), name)
            assert read_stats(path)["input"] == "file"


@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix_with_address_sanitizer(build, tmp_path, main, second):
    check_solved(tmp_path, [build("magic.c", reference=main == "plain", AFL_USE_ASAN="1"), "@@"],
                 build("magic.c", reference=second == "plain", AFL_LLVM_CMPLOG="1"))


@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix_of_libfuzzer_harnesses(build, tmp_path, main, second):
    harness = ("magic.c", "-DLIBRARY", "-fsanitize=fuzzer")
    cmplog = build(*harness, reference=second == "plain", AFL_LLVM_CMPLOG="1")
    check_solved(tmp_path, [build(*harness, reference=main == "plain")], cmplog)
    if second == "plain":  # afl-fuzz can leave AFL++'s own persistent child behind, stopped
        for pid in running(cmplog):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


@pytest.mark.parametrize("env", [{}, {"AFL_USE_ASAN": "1"}], ids=["alone", "asan"])
def test_one_binary_for_both(build, tmp_path, env):
    check_solved(tmp_path, [build("magic.c", AFL_LLVM_CMPLOG="1", **env), "@@"], "0")


def test_shared_library(build, tmp_path):
    library = build.library("magic.c", "-DLIBRARY", AFL_LLVM_CMPLOG="1")
    check_solved(tmp_path, [paths.LOADER, library], "0")
