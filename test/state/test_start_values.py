"""A time or random bytes that start-up took are not shared by the runs that follow."""

import time

import pytest

from support.forkserver import ForkServer
from support.processes import wait_for
from support.switches import needs_on

LETTERS = [b"0", b"0", b"0", b"a"] * 5


@pytest.mark.parametrize("clock", ["clock-monotonic", "clock-call", "clock-day"])
def test_a_time_limit_that_start_up_began_counts_only_this_run(clock, program, tmp_path):
    with ForkServer(program("start-values"), [clock], tmp_path) as server:
        for data in LETTERS:
            asked = time.monotonic_ns()
            run = server.run(data)
            took = time.monotonic_ns() - asked
            assert run.outcome == ("exit 0" if data == b"0" else "signal SIGABRT")
            assert data == b"a" or int(run.stdout) <= took
            time.sleep(0.005)


@needs_on("late-snapshot")
def test_a_start_up_that_asks_for_the_second_is_skipped_within_that_second(program, tmp_path):
    with ForkServer(program("start-values"), ["time"], tmp_path,
                    {"CLOSUREX_SNAPSHOT": "late"}) as server:
        first = int(server.run(b"0").stdout)
        wait_for(lambda: time.time() > first + 1.1, "the next second")
        assert first < int(server.run(b"0").stdout) <= time.time()
        stats = server.final_stats()
    assert "clock" not in stats["snapshot_reason"] and int(stats["snapshots"]) > 1


@pytest.mark.parametrize("source", ["getrandom", "urandom"])
def test_each_run_has_random_bytes_of_its_own(source, program, tmp_path):
    with ForkServer(program("start-values"), [source, "50000"], tmp_path) as server:
        assert len({server.run(b"0").stdout for _ in range(20)}) == 20


@needs_on("late-snapshot")
def test_a_seed_before_a_costly_start_up_is_shared_only_for_a_while(program, tmp_path):
    with ForkServer(program("start-values"), ["getrandom", "30000000"], tmp_path) as server:
        first = server.run(b"0").stdout
        wait_for(lambda: server.run(b"0").stdout != first, "another seed", 30)
        assert "getrandom" not in server.final_stats()["snapshot_reason"]


@pytest.mark.parametrize("name, args", [("start-values", ["rdtsc"]), ("random-device", [])],
                         ids=["rdtsc", "random-device"])
def test_what_the_cpu_gave_start_up_is_shared_only_for_a_while(name, args, program, tmp_path):
    with ForkServer(program(name), args, tmp_path) as server:
        for _ in range(2):
            last = server.run(b"0").stdout
            wait_for(lambda: server.run(b"0").stdout != last, "another value", 30)


def test_bytes_that_only_look_like_an_instruction_cost_no_new_snapshot(program, tmp_path):
    with ForkServer(program("far-call"), [], tmp_path, {"CLOSUREX_MODE": "strict"}) as server:
        for _ in range(4):
            assert server.run(b"0").outcome == "exit 0"
            time.sleep(0.06)
        assert server.final_stats()["snapshots"] == "1"
