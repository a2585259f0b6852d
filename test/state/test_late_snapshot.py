"""A snapshot after start-up: how far it gets, and where time matters. No case can show either."""

import os
import time

import pytest

from support.forkserver import ForkServer
from support.processes import wait_for
from support.switches import needs_on

from .sequences import observed

LATE = {"CLOSUREX_SNAPSHOT": "late"}

pytestmark = needs_on("late-snapshot")


def test_a_time_read_during_start_up_is_not_shared(program, tmp_path):
    with ForkServer(program("slow-start"), [], tmp_path, LATE) as server:
        for _ in range(3):
            now = time.monotonic_ns()
            assert int(server.run(b"x").stdout) > now
        assert "reading the clock" in server.final_stats()["snapshot_reason"]


def test_a_start_up_longer_than_the_timeout_is_not_timed(program, tmp_path):
    """afl-fuzz sets its timeout by the fast runs, and would kill every later start-up."""
    with ForkServer(program("slow-start"), ["pid"], tmp_path, LATE) as server:
        first = server.run(b"x").stdout
        assert server.run(b"a").outcome == "signal SIGABRT"

        def served_by_a_new_start_up():
            run = server.run(b"x", 0.05)
            assert run.outcome in ("exit 0", "timeout")
            return run.outcome == "exit 0" and run.stdout != first

        wait_for(served_by_a_new_start_up, "a run within the timeout, from a new snapshot")


@pytest.mark.parametrize("args, stop", [
    (["terminal"], "before pread64"), (["terminal", "@@"], "before pread64"),
    (["streams"], "before lseek"), (["streams", "@@"], "before pread64"),
    (["stack"], "before pread64"), (["stack-fault"], "before a fault"),
    (["stack-maps"], "/proc/self/maps open"), (["stack-socket"], "before socket"),
    pytest.param(["user"], "before pread64", marks=pytest.mark.skipif(
        os.path.exists("/var/run/nscd/socket"), reason="nscd is running")),
], ids=lambda value: value if isinstance(value, str) else "-".join(value))
def test_start_up_goes_as_far_as_is_exact(program, tmp_path, args, stop):
    runs = []
    for reference in True, False:
        binary = program("start-calls", reference=reference)
        with ForkServer(binary, args, tmp_path / str(reference), LATE) as server:
            runs.append([observed(server.run(data)) for data in (b"a", b"b", b"a")])
            server.hang_up()
    assert runs[0] == runs[1]
    assert stop in server.final_stats()["snapshot_reason"]


def test_a_new_thread_runs_after_its_creator(program, tmp_path):
    with ForkServer(program("early-thread"), [], tmp_path) as server:
        assert [server.run(b"a").stdout for _ in range(3)] == [b"h"] * 3
        assert server.final_stats()["threads_kept"] == "1"
