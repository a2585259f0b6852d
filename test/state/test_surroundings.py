"""What AFL++ and the kernel do around a run, and ClosureX must keep in step with."""

import os

import pytest

from support import paths
from support.build import cached_program
from support.forkserver import ForkServer
from support.processes import wait_for

from .case import FOLDER


def test_a_mutator_that_sends_late_has_the_pid_before_the_run_begins(program, tmp_path):
    env = {"AFL_CUSTOM_MUTATOR_LATE_SEND": "1"}
    with ForkServer(program("status-pipe"), [], tmp_path, env) as server:
        for count in range(1, 20):
            server.request(f"/proc/{os.getpid()}/fd/{server.status}".encode())
            wait_for(lambda: (tmp_path / ".stdout").read_text().count("\n") == count, "the run")
            assert server.finish(server.receive_pid()).stdout == b"4\n"


def test_a_loop_begins_with_no_edges_from_before_it(tmp_path):
    binary = cached_program(FOLDER / "harness-loop-state.c", "-w", compiler=paths.CC,
                            env={"AFL_LLVM_INSTRUMENT": "NGRAM-4"})
    maps = []
    for way in "fork", "strict":
        with ForkServer(binary, [], tmp_path / way, {"CLOSUREX_MODE": way},
                        first_iterations=way == "fork") as server:
            maps.append([server.run(data).edges() for data in (b"a", b"b", b"a")])
    assert maps[0] == maps[1]


def test_a_runner_that_has_moved_knows_its_cpu(program, tmp_path):
    cpus = sorted(os.sched_getaffinity(0))[:2]
    if len(cpus) < 2:
        pytest.skip("needs two CPUs")
    with ForkServer(program("which-cpu"), [], tmp_path, {"CLOSUREX_CHECK": "0"},
                    launcher=["taskset", "-c", str(cpus[0])]) as server:
        pid = server.run(b"a").pid
        for cpu in cpus * 10:
            os.sched_setaffinity(pid, {cpu})
            assert [server.run(b"a").outcome for _ in range(2)] == ["exit 0"] * 2
