"""Habits of real programs that must cost neither results nor the runs' place."""

import os
import shutil
from pathlib import Path

import pytest

from support.forkserver import ForkServer
from support.namespaces import in_pid_namespace
from support.processes import running, wait_for
from support.switches import needs_on

from .letters import check_letters

CHECKED = {"CLOSUREX_CHECK": "1"}  # so that the machine's load never makes forking the choice
MEGABYTE = 1 << 20


def check_in_place(server, letters):
    pids = check_letters(server, letters * 6)
    assert len(set(pids[-3 * len(letters):])) == 1, server.stderr()


@pytest.mark.parametrize("habit", ["setuid", "chroot", "nofile"])
def test_what_a_daemon_does_before_its_deferred_start(habit, program, tmp_path):
    if habit != "nofile" and os.geteuid() != 0:
        pytest.skip(f"only root may call {habit}")
    with ForkServer(program("habits", "-DDEFERRED"), [habit], tmp_path, CHECKED) as server:
        check_letters(server, b"0a1a")
        check_in_place(server, b"012")


def test_a_run_that_needs_our_memory_gets_it(program, tmp_path):
    """The most that fits under the fork server, to the megabyte, and one megabyte less for us."""
    launcher = ["prlimit", f"--as={50 * MEGABYTE}"]

    def fits(size, reference):
        with ForkServer(program("habits", reference=reference), [str(size)], tmp_path,
                        launcher=launcher) as server:
            return [server.run(data).outcome for data in (b"0", b"0", b"M", b"0")] == \
                ["exit 48", "exit 48", "exit 77", "exit 48"]

    most = next(size for size in range(44, 30, -1) if fits(size, True))
    assert fits(most - 1, False)


@pytest.mark.parametrize("limit, fits", [(30, 10), (50, 30), (200, 180)])
def test_only_the_programs_memory_counts_against_the_fuzzers_limit(limit, fits, program, tmp_path):
    launcher = ["prlimit", f"--as={limit * MEGABYTE}"]
    for reference in True, False:
        binary, folder = program("habits", reference=reference), tmp_path / str(reference)
        with ForkServer(binary, [str(fits)], folder, CHECKED, launcher=launcher) as server:
            if reference:
                check_letters(server, b"0M")
            else:
                check_in_place(server, b"0M")
        with ForkServer(binary, [str(limit)], folder, launcher=launcher) as server:
            assert [server.run(data).outcome for data in (b"0", b"M", b"0")] == \
                ["exit 48", "signal SIGSEGV", "exit 48"]


@needs_on("hooks")
@pytest.mark.parametrize("call", ["getrusage", "times", "clock"])
def test_polling_the_cpu_time_does_not_ask_another_process(call, program, tmp_path):
    """Each run polls 2,000 times. At two context switches each, such programs seem to hang."""
    with ForkServer(program("habits"), [call], tmp_path, CHECKED) as server:
        check_in_place(server, b"P")
        assert int(server.final_stats()["watched_calls"]) < 100


@pytest.mark.parametrize("whom", ["itself", "parent", "group"])
def test_a_run_that_sends_sigstop_does_not_hang_the_fuzzer(whom, program, tmp_path):
    binary = program("habits")

    def campaign():
        with ForkServer(binary, [whom], tmp_path) as server:
            for _ in range(3):
                check_letters(server, b"012")
                assert server.run(b"S", 0.05).outcome in ("timeout", f"exit {ord('S')}")
            check_letters(server, b"0a1")

    in_pid_namespace(campaign)


def test_a_daemon_that_a_run_started_outlives_the_campaign(program, tmp_path):
    binary = Path(shutil.copy(program("habits"), tmp_path))

    def campaign():
        with ForkServer(binary, ["none"], tmp_path) as server:
            check_letters(server, b"0D0")
        (tmp_path / "go").touch()
        assert wait_for((tmp_path / ".stdout").read_text, "the daemon") == "worked: 1\n"
        wait_for(lambda: not running(binary), "every process to end")

    in_pid_namespace(campaign)


def test_a_harness_may_end_its_iterations_by_stopping_itself(program, tmp_path):
    inputs = [b"0", b"1", b"a", b"2", b"3", b"4", b"a"] * 3
    for reference in True, False:
        with ForkServer(program("stops-itself", reference=reference), [],
                        tmp_path / str(reference)) as server:
            for data in inputs:
                run = server.run(data, 20)
                assert (run.outcome, run.stdout) == \
                    ("signal SIGABRT" if data == b"a" else "exit 0", data)


def test_no_earlier_input_shows_behind_one_in_shared_memory(program, tmp_path):
    with ForkServer(program("input-tail"), [], tmp_path) as server:
        for size in [80, 3, 3, 5000, 4090, 1, 60] * 2:
            assert server.run(b"x" * size).stdout == b"0\n", size
