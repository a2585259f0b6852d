"""The server template, built by its own Makefile and fuzzed by the real afl-fuzz."""

import os
import shutil
import signal
import subprocess

import pytest
from caching import run_until_cached
from support import paths
from support.forkserver import ForkServer
from support.fuzzer import fuzz
from support.switches import PREFIX_CACHE, needs_on

TEMPLATE = paths.ROOT / "harness-template" / "server"
SESSION = (TEMPLATE / "seeds" / "session").read_bytes()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    folder = shutil.copytree(TEMPLATE, tmp_path_factory.mktemp("template") / "server")
    subprocess.run(["make", "-s"], cwd=folder, check=True,
                   env={"PATH": f"{paths.CC.parent}{os.pathsep}{os.environ['PATH']}"})
    return folder / "fuzz-only-server"


def alone(server, data):
    return subprocess.run([server], input=data, capture_output=True, timeout=60)


def test_afl_fuzz_finds_the_bug_and_it_replays_alone(server, tmp_path):
    campaign = fuzz(tmp_path, [server], seeds=[SESSION], execs=300_000,
                    options=["-x", TEMPLATE / "server.dict"],
                    env={"AFL_CUSTOM_MUTATOR_LIBRARY": str(paths.MUTATOR),
                         "AFL_CUSTOM_MUTATOR_ONLY": "1", "AFL_BENCH_UNTIL_CRASH": "1",
                         "CLOSUREX_MODE": "strict"})
    assert campaign.fuzzer_stats()["stability"] == "100.00%"
    stats = campaign.closurex_stats()
    assert int(stats["runs_in_place"]) > 0.9 * int(stats["runs"])
    crashes = [path.read_bytes() for path in campaign.saved("crashes")]
    assert crashes
    for crash in crashes:
        assert b"DROP" in crash and alone(server, crash).returncode == -signal.SIGSEGV


def test_descriptor_count_stays_flat(server, tmp_path):
    inputs = [SESSION, b"Q1 HELLO\n", b"Q1 HELLO\nQ1 SHUTDOWN\n", b"junk\n" * 3, b"x" * 9000]
    expected = [alone(server, data).stdout for data in inputs]
    assert b"first\n" in expected[0]
    with ForkServer(server, [], tmp_path, {"CLOSUREX_CHECK": "1"}) as target:
        seen = set()
        for _ in range(40):
            runs = [target.run(data) for data in inputs]
            assert [run.stdout for run in runs] == expected
            seen.add((runs[-1].pid, len(os.listdir(f"/proc/{runs[-1].pid}/fd"))))
        assert len(seen) == 1


@needs_on(*PREFIX_CACHE)
def test_a_session_over_tcp_is_cached(server, tmp_path):
    prefix = b"Q1 HELLO\nQ1 OPEN jobs\nQ1 PUT kept\n" + b"Q1 PEEK\n" * 60
    endings = [b"Q1 PEEK\n", b"Q1 QUIT\nQ1 PEEK\n", b"Q1 DROP\nQ1 PEEK\n", b"Q1 PE", b""]
    expected = [alone(server, prefix + ending).stdout for ending in endings]
    with ForkServer(server, [], tmp_path) as target:
        run_until_cached(target, prefix)
        for _ in range(10):
            assert [target.run(prefix + ending).stdout for ending in endings] == expected
        stats = target.final_stats()
    assert stats["snapshot"] == "message" and int(stats["cache_hits"]) > 0
