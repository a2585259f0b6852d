"""CLOSUREX_SEED: the same clock and random bytes in every run, every mode and a replay."""

import os
import subprocess
from pathlib import Path

import pytest
from support import paths
from support.build import GLIBC, compile_program
from support.forkserver import ForkServer
from support.sealing import check_sealed

PROGRAMS = Path(__file__).parent / "programs"
EVERYTHING = b"r\nc\nw\nl\n"
START = 1577836800


def build(folder, *flags):
    return compile_program(PROGRAMS / "chance.c", folder / "chance", f"-I{paths.INCLUDE}", *flags)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_program(PROGRAMS / "chance-library.c",
                           tmp_path_factory.mktemp("library") / "libchance.so",
                           "-shared", "-fPIC", compiler="gcc")


@pytest.fixture(scope="module")
def program(tmp_path_factory, library):
    return build(tmp_path_factory.mktemp("chance"), library)


def replay(program, data, seed="1"):
    settings = {"ASAN_OPTIONS": "detect_leaks=0", **({"CLOSUREX_SEED": seed} if seed else {})}
    return subprocess.run([program], input=data, capture_output=True, timeout=60, check=True,
                          env={**os.environ, **settings}).stdout


def values(output, kind):
    lines = (line.split() for line in output.decode().splitlines())
    return {name: value for first, name, value in lines if first == kind}


def test_random_bytes_follow_the_seed(program):
    first, again, other, unseeded, unseeded_again = (
        values(replay(program, b"r\nl\n", seed), "random") for seed in ("1", "1", "2", "", ""))
    assert first == again
    assert len(set(first.values())) == len(first) == (11 if GLIBC >= (2, 36) else 9)  # arc4random
    assert not set(first.values()) & set(other.values())
    assert not set(unseeded.values()) & set(unseeded_again.values())


def test_clock_starts_at_a_fixed_time_and_steps(program):
    clocks = {name: int(value)
              for name, value in values(replay(program, b"c\nl\n"), "clock").items()}
    assert clocks == {"library": START, "time": START, "gettimeofday": START * 10**6 + 2000,
                      "timespec_get": 3 * 10**6, "syscall": START, "monotonic": 1005,
                      "cpu": 6000, "unknown": -22}
    assert int(values(replay(program, b"c\n", seed=""), "clock")["time"]) > START + 10**8


def test_sleeps_return_at_once_and_move_the_clock(program):
    output = replay(program, b"w\n")
    sleeps = ("sleep", "usleep", "nanosleep", "poll", "ppoll", "select", "pselect")
    assert values(output, "wait") == {**dict.fromkeys(sleeps, "3600001"), "epoll_wait": "3"}
    assert values(output, "clock") == {"timer-hours": "1", "past-deadline": "0"}


def test_a_blocked_read_can_still_be_cancelled(program):
    assert values(replay(program, b"t\n"), "other") == {"cancelled": "1"}


def assert_runs_match_replays(program, folder, **settings):
    inputs = [EVERYTHING, b"c\nr\n", b"w" * 70 + b"\nc\n", b"t\nr\nc\n"]
    expected = {data: replay(program, data) for data in inputs}
    with ForkServer(program, [], folder, {"CLOSUREX_SEED": "1", **settings}) as server:
        for data in [*inputs * 3, *[EVERYTHING] * 20]:
            run = server.run(data)
            assert (run.outcome, run.stdout) == ("exit 0", expected[data])
        return server.final_stats()


@pytest.mark.parametrize("mode, served", [("strict", "in-place"), ("fork", "fork")])
def test_a_campaign_sees_what_a_replay_sees(program, tmp_path, mode, served):
    assert assert_runs_match_replays(program, tmp_path, CLOSUREX_MODE=mode)["mode"] == served


def test_runs_are_sealed_under_a_seed(program, tmp_path):
    data, runs = b"c\n", 100
    expected = replay(program, data)

    def campaign(attempt):
        with ForkServer(program, [], tmp_path / str(attempt), {"CLOSUREX_SEED": "1"}) as server:
            assert {server.run(data).stdout for _ in range(runs)} == {expected}
            return server.final_stats()

    check_sealed(campaign, 0.9 * runs)


def test_under_asan(tmp_path, library):
    assert_runs_match_replays(build(tmp_path, library, "-fsanitize=address"), tmp_path)


def test_in_a_static_executable(tmp_path, program):
    static = build(tmp_path, PROGRAMS / "chance-library.c", "-static")
    assert replay(static, EVERYTHING) == replay(program, EVERYTHING)
    assert_runs_match_replays(static, tmp_path)


@pytest.fixture(scope="module", params=["-pie", "-static", "-fsanitize=address"])
def deadlines(request, tmp_path_factory):
    target = tmp_path_factory.mktemp("deadlines") / "target"
    return compile_program(PROGRAMS / "deadlines.c", target, "-pthread", request.param)


def test_a_wait_with_a_deadline_lasts_until_it_is_woken_or_the_clock_gets_there(deadlines):
    output = replay(deadlines, b"w")
    assert list(values(output, "helped").values()) == ["woken"] * 6
    assert list(values(output, "alone").values()) == ["expired:1"] * 15
    assert values(output, "other") == {"cancelled": "1"}


def test_a_timer_that_fires_moves_the_clock(deadlines):
    output = replay(deadlines, b"t")
    assert values(output, "rounds") == dict.fromkeys(("epoll", "poll", "read", "limit"), "1")
    assert values(output, "other") == {"periodic": "1"}


@pytest.mark.parametrize("seed", ["x", "-1", "1 ", "18446744073709551616"])
def test_a_bad_seed_is_refused(program, seed):
    done = subprocess.run([program], input=b"", capture_output=True,
                          env={**os.environ, "CLOSUREX_SEED": seed})
    assert (done.returncode, done.stdout) == (78, b"")
    assert done.stderr.startswith(b"closurex: ") and b"CLOSUREX_SEED" in done.stderr
