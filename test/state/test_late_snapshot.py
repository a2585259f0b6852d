"""A snapshot after start-up: where time matters, so that no case can compare it with a fork."""

import time

from support.forkserver import ForkServer
from support.processes import wait_for

LATE = {"CLOSUREX_SNAPSHOT": "late"}


def test_a_time_read_during_start_up_is_shared_only_for_a_while(program, tmp_path):
    with ForkServer(program("slow-start"), ["0"], tmp_path, LATE) as server:
        for _ in range(3):
            server.run(b"x")
            now = time.monotonic_ns()
            wait_for(lambda: int(server.run(b"x").stdout) > now, "start-up to be run again")
        assert server.final_stats()["snapshot"] == "late"


def test_a_start_up_longer_than_the_timeout_is_not_timed(program, tmp_path):
    """afl-fuzz sets its timeout by the fast runs, and would kill every later start-up."""
    with ForkServer(program("slow-start"), ["100"], tmp_path, LATE) as server:
        first = server.run(b"x").stdout
        assert server.run(b"a").outcome == "signal SIGABRT"

        def served_by_a_new_start_up():
            run = server.run(b"x", 0.05)
            assert run.outcome in ("exit 0", "timeout")
            return run.outcome == "exit 0" and run.stdout != first

        wait_for(served_by_a_new_start_up, "a run within the timeout, from a new snapshot")
