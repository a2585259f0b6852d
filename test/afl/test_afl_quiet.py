"""A harness's run that leaves signals alone has a cheaper restore, and the same results."""

import random
import signal

import pytest

from support.forkserver import ForkServer

OUTCOMES = {b"s": "signal SIGUSR1", b"v": "signal SIGSEGV"}


@pytest.fixture
def target(build):
    return build("quiet.c", "-fsanitize=fuzzer", "-frounding-math", "-Wl,--no-as-needed", "-lm")


@pytest.mark.parametrize("env, is_quiet", [
    ({}, True),
    ({"CLOSUREX_CHECK": "1"}, True),
    ({"CLOSUREX_DISABLE": "quiet-runs"}, False),
    ({"HANDLER": "1"}, False),
], ids=["plain", "checked", "disabled", "handler"])
def test_quiet_runs_among_others(target, tmp_path, env, is_quiet):
    chance = random.Random(1)
    outcomes = {**OUTCOMES, b"s": "exit 7"} if "HANDLER" in env else OUTCOMES
    last = 0
    with ForkServer(target, [], tmp_path, env) as server:
        for _ in range(400):
            letter = bytes([chance.choice(b"qqqk" * 15 + b"fmsuv")])
            page = chance.choice([last, last, chance.randrange(256)])
            run, last = server.run(letter + bytes([page])), page
            assert run.outcome == outcomes.get(letter, "exit 0")
        assert (int(server.final_stats()["runs_quiet"]) > 100) == is_quiet


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGSEGV, signal.SIGSYS])
def test_signal_between_runs_is_no_run_s_crash(target, tmp_path, number):
    with ForkServer(target, [], tmp_path, kill_signal=number) as server:
        for _ in range(3):
            runs = [server.run(b"qq") for _ in range(5)]
            assert {run.outcome for run in runs} == {"exit 0"}
            server.kill(runs[-1].pid)
            server.killed = True
        assert server.run(b"hh", timeout=0.05).outcome == "timeout"
        assert server.run(b"qq").outcome == "exit 0"
        assert int(server.final_stats()["runs_quiet"]) >= 10
