"""CmpLog solves an 8-byte comparison, however ClosureX and plain builds are mixed."""

import pytest

from afl_support import afl_version
from support import paths
from support.fuzzer import fuzz
from support.processes import wait_for
from support.stats import read_stats

MAGIC = (0x8d3f61c5e7a2490b).to_bytes(8, "little")

pytestmark = pytest.mark.skipif(
    afl_version() < (4, 21), reason="needs AFL++ 4.21c: Debian's 4.04c never runs the -c binary")


def check_solved(folder, target, cmplog):
    campaign = fuzz(folder, target, seeds=[b"12345678"], execs=20000, options=["-c", cmplog],
                    env={"AFL_BENCH_UNTIL_CRASH": "1"})
    assert {path.read_bytes()[:8] for path in campaign.saved("crashes")} == {MAGIC}
    return campaign


@pytest.mark.parametrize("args", [["@@"], []], ids=["file", "stdin"])
@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix(build, tmp_path, main, second, args):
    campaign = check_solved(tmp_path, [build("magic.c", reference=main == "plain"), *args],
                            build("magic.c", reference=second == "plain", AFL_LLVM_CMPLOG="1"))
    for name, maker in (("closurex_stats", main), ("closurex_stats.cmplog", second)):
        if maker == "ours":
            wait_for((campaign.instance / name).exists, name)
            assert read_stats(campaign.instance / name)["mode"] == "in-place"


@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix_with_address_sanitizer(build, tmp_path, main, second):
    check_solved(tmp_path, [build("magic.c", reference=main == "plain", AFL_USE_ASAN="1"), "@@"],
                 build("magic.c", reference=second == "plain", AFL_LLVM_CMPLOG="1"))


@pytest.mark.parametrize("main, second", [("ours", "ours"), ("ours", "plain"), ("plain", "ours")])
def test_mix_of_libfuzzer_harnesses(build, tmp_path, main, second):
    harness = ("magic.c", "-DLIBRARY", "-fsanitize=fuzzer")
    check_solved(tmp_path, [build(*harness, reference=main == "plain")],
                 build(*harness, reference=second == "plain", AFL_LLVM_CMPLOG="1"))


@pytest.mark.parametrize("env", [{}, {"AFL_USE_ASAN": "1"}], ids=["alone", "asan"])
def test_one_binary_for_both(build, tmp_path, env):
    check_solved(tmp_path, [build("magic.c", AFL_LLVM_CMPLOG="1", **env), "@@"], "0")


def test_shared_library(build, tmp_path):
    library = build.library("magic.c", "-DLIBRARY", AFL_LLVM_CMPLOG="1")
    check_solved(tmp_path, [paths.LOADER, library], "0")
