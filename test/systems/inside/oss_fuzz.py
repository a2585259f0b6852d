"""Builds $PROJECT from $SOURCE by its own script and the manual's recipe, as OSS-Fuzz would."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from support import paths
from support.fuzzer import fuzz

AFL = Path("/src/aflplusplus")
CLOSUREX = Path("/src/closurex")  # kept, so that only the first project waits for the recipe's make
SCRIPTS = {"cjson": "fuzzing/ossfuzz.sh", "libcbor": "oss-fuzz/build.sh"}
FLAGS = ("-O1 -fno-omit-frame-pointer -gline-tables-only -fsanitize=address "
         "-fsanitize-address-use-after-scope -DFUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION")
BUILDING = {
    "PATH": "/usr/local/bin:/usr/bin", "FUZZING_ENGINE": "afl", "ARCHITECTURE": "x86_64",
    "SANITIZER": "address", "CC": f"{AFL}/afl-clang-fast", "CXX": f"{AFL}/afl-clang-fast++",
    "CFLAGS": FLAGS, "CXXFLAGS": f"{FLAGS} -stdlib=libc++", "AFL_QUIET": "1",
    "AFL_IGNORE_PROBLEMS": "1", "ASAN_OPTIONS": "detect_leaks=0"}
RUNNING = {"AFL_FAST_CAL": "1", "AFL_IGNORE_PROBLEMS": "1", "AFL_FORKSRV_INIT_TMOUT": "30000",
           "ASAN_OPTIONS": "abort_on_error=1:symbolize=0:detect_odr_violation=0:detect_leaks=0"}


def build(project, folder):
    source, out, work = (folder / name for name in ("src", "out", "work"))
    for place in source, out, work, CLOSUREX:
        place.mkdir(exist_ok=True)
    parts = ["Makefile", ".make", "afl-plugin", "libclosurex", "llvm-passes", "test/build.mk"]
    subprocess.run(["cp", "-au", "--parents", *parts, CLOSUREX], cwd=paths.ROOT, check=True)
    for tree in AFL, CLOSUREX:
        (source / tree.name).symlink_to(tree)
    shutil.copytree(os.environ["SOURCE"], source / project, symlinks=True)
    engine = shutil.copy(AFL / "libAFLDriver.a", work / "libFuzzingEngine.a")
    recipe, = re.findall(r"^```sh\n(if \[ \"\$FUZZING_ENGINE.*?)^```",
                         (paths.ROOT / "docs" / "systems.md").read_text(), re.S | re.M)
    subprocess.run(["bash", "-euc", f"{recipe}bash -eu {SCRIPTS[project]}"], check=True,
                   cwd=source / project, env=BUILDING | {
                       "SRC": source, "OUT": out, "WORK": work, "LIB_FUZZING_ENGINE": engine})
    target, = out.glob("*_fuzzer")
    return target


def test_the_target_is_restored_in_place_and_gives_the_fork_servers_results(tmp_path):
    target = build(os.environ["PROJECT"], tmp_path)
    campaign = fuzz(tmp_path / "campaign", [target], seeds=[b"input\n", b'0000{"a": [1, 2]}\0'],
                    execs=5000, options=["-t", "5000+"], env=RUNNING)
    stats = campaign.closurex_stats()
    assert (stats["mode"], stats["snapshot"]) == ("in-place", "loop")
    assert int(stats["runs_in_place"]) > 0.9 * int(stats["runs"]) > 1000
    assert len(campaign.saved("queue")) > 10
    assert campaign.fuzzer_stats()["stability"] == "100.00%"
    subprocess.run([paths.CLOSUREX, "verify", "-i", campaign.out, "--", target], check=True,
                   env=os.environ | RUNNING)
