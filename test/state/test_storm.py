"""Runs are killed at random moments, and the answers stay in step and right."""

import contextlib
import os
import random
import signal
import time
from collections import Counter
from pathlib import Path

import pytest

from support.forkserver import PATIENCE, ForkServer

from .letters import outcome_of

SIGNALS = [signal.SIGKILL, signal.SIGTERM]


@pytest.fixture(autouse=True)
def one_core_and_exact_timers():
    """Both sides share a core, as under afl-fuzz, so a timeout strikes between any instructions."""
    cores, slack = os.sched_getaffinity(0), Path("/proc/self/timerslack_ns")
    os.sched_setaffinity(0, {random.choice(sorted(cores))})
    with contextlib.suppress(OSError):
        slack.write_text("1")
    yield
    os.sched_setaffinity(0, cores)
    with contextlib.suppress(OSError):
        slack.write_text("0")


def draw_input(rng):
    return bytes([rng.choice(b"ahrkkkkll") if rng.random() < 0.1 else rng.randrange(30, 80)])


@pytest.mark.parametrize("env", [{"CLOSUREX_SNAPSHOT": "main"}, {"CLOSUREX_SNAPSHOT": "late"},
                                 {"THREADS": "1"}], ids=["main", "late", "threads"])
@pytest.mark.parametrize("kill_signal", SIGNALS, ids=lambda number: number.name)
def test_timeouts_at_any_moment(kill_signal, env, program, seed, request, tmp_path):
    rng, seen = random.Random(seed), Counter()
    limit = 100e-6  # follows the length of a run, so that kills land around its end
    with ForkServer(program("letters"), [], tmp_path, env, kill_signal=kill_signal) as server:
        for index in range(request.config.getoption("--storm-runs")):
            data = draw_input(rng)
            if "THREADS" in env and data == b"r":  # which would teach it to keep no threads
                continue
            hurried = data == b"h" or rng.random() < 0.5
            outcome = server.run(data, rng.uniform(0, 2 * limit) if hurried else PATIENCE).outcome
            if hurried:
                limit = min(limit * 1.02, 0.01) if outcome == "timeout" else max(limit / 1.02, 1e-6)
            assert outcome == outcome_of(data) or hurried and outcome == "timeout", f"run {index}"
            seen[outcome.split()[0]] += 1
        server.run(b"0")
        assert server.final_stats()["threads_kept"] == ("3" if "THREADS" in env else "0")
    assert seen.keys() == {"exit", "signal", "timeout"}


@pytest.mark.parametrize("kill_signal", SIGNALS, ids=lambda number: number.name)
def test_runner_killed_unannounced(kill_signal, program, seed, request, tmp_path):
    """As by the kernel's memory killer: between runs, or while one is asked for or answered."""
    rng, pids = random.Random(seed), set()
    with ForkServer(program("letters"), [], tmp_path, kill_signal=kill_signal) as server:
        pid = server.run(b"0").pid
        for index in range(request.config.getoption("--storm-runs") // 4):
            data = draw_input(rng).replace(b"h", b"0")
            if rng.random() < 0.5:
                time.sleep(rng.uniform(0, 100e-6))
                server.kill(pid)
                run = server.run(data)
            else:
                server.request(data)
                time.sleep(rng.uniform(0, 100e-6))
                server.kill(pid)
                run = server.finish(server.receive_pid())
            assert run.outcome in (outcome_of(data), f"signal {kill_signal.name}"), f"run {index}"
            after = server.run(b"1")
            if after.pid == pid:  # The signal may only now have arrived.
                after = server.run(b"1")
            assert after.outcome == outcome_of(b"1"), f"after run {index}"
            pids.add(pid := after.pid)
    assert len(pids) > 1
