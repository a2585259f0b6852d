"""Descriptors opened before the snapshot: each run must see what a new process sees."""

import os
import random
import socket
import subprocess
from pathlib import Path

import pytest
from support import paths
from support.build import compile_program
from support.forkserver import ForkServer
from support.processes import wait_for

PROGRAMS = Path(__file__).parent / "programs"
KINDS = """epoll inner_epoll counter counter_copy semaphore far_timer expired_timer signals pipe_out
    pipe_in ended_pipe stream_a stream_b half_closed_a half_closed_b datagram_a datagram_b
    tcp_client tcp_accepted tcp_waiting unix_client unix_accepted tcp_listener unix_listener
    udp orphan_client orphan_accepted ended_stream blank""".split()
ACTIONS = {"read": "r", "write": "w", "show": "f", "toggle": "n", "option": "o", "shutdown": "s",
           "kill": "S", "close": "c", "wait": "e", "add": "+", "modify": "m", "remove": "-",
           "expire": "t", "knock": "k", "accept": "a", "signal": "g", "crash": "X", "hang": "H",
           "spoil": "R"}


def script(*steps):
    """Each step is `action kind`."""
    pairs = (step.split() for step in steps)
    return "".join(f"{ACTIONS[action]}{chr(ord('a') + KINDS.index(kind))}\n"
                   for action, kind in pairs).encode()


SURVEY = script("wait epoll", "wait epoll", "wait inner_epoll",
                *(f"{action} {kind}" for action in ("show", "read", "read") for kind in KINDS),
                *["accept tcp_listener", "accept unix_listener"] * 2, "wait epoll")


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(PROGRAMS / "descriptors.c", tmp_path_factory.mktemp("fds") / "program",
                           f"-I{paths.INCLUDE}")


def in_new_process(program, data):
    return subprocess.run([program], input=data, capture_output=True, timeout=60).stdout.decode()


def run_until_it_hangs(server, data):
    size_before = (server.folder / ".stdout").stat().st_size
    pid = server.begin(data)
    wait_for(lambda: (server.folder / ".stdout").read_bytes()[size_before:].count(b"\n")
             == data.count(b"\n") - 1, "the run to reach its last message")
    return server.finish(pid, timeout=0)


SPOILERS = {
    "epoll": ["wait epoll", "remove tcp_listener", "add pipe_in", "modify counter"],
    "counters": ["read counter", "write semaphore", "expire far_timer", "read expired_timer"],
    "leftovers": ["write pipe_in", "write stream_b", "write datagram_a", "write tcp_client",
                  "knock udp", "signal signals"],
    "content": ["read pipe_out", "read ended_pipe", "read stream_b", "read datagram_a",
                "read tcp_client", "accept tcp_listener"],
    "unaccepted": ["knock tcp_listener", "knock tcp_listener", "knock unix_listener"],
    "ends": ["shutdown stream_a", "close pipe_in", "close tcp_accepted", "close epoll",
             "kill tcp_listener", "close udp"],
    "settings": ["toggle counter", "toggle tcp_listener", "option udp", "option stream_a"],
}


@pytest.mark.parametrize("ending", ["exit", "crash", "hang", "spoil"])
def test_everything_comes_back(program, tmp_path, ending):
    expected = in_new_process(program, SURVEY)
    assert b"in the pipe".hex() in expected and b"early".hex() in expected
    with ForkServer(program, [], tmp_path, {"CLOSUREX_MODE": "strict"}) as server:
        for name, steps in SPOILERS.items():
            data = script(*steps, *([] if ending == "exit" else [f"{ending} epoll"]))
            spoiler = run_until_it_hangs(server, data) if ending == "hang" else server.run(data)
            survey = server.run(SURVEY)
            assert survey.stdout.decode() == expected, name
            assert spoiler.outcome == {"crash": "signal SIGABRT", "hang": "timeout"}.get(
                ending, "exit 0")
            assert (survey.pid == spoiler.pid) == (ending == "exit"), name
        server.hang_up()
        assert server.stderr() == ""


def test_the_fork_server_shares_them(program, tmp_path):
    with ForkServer(program, [], tmp_path, {"CLOSUREX_MODE": "fork"}) as server:
        assert server.run(SURVEY).stdout != server.run(SURVEY).stdout


def random_step(dice):
    kind = dice.choice(KINDS)
    actions = ["read", "read", "show", "toggle", "option", "add", "modify", "remove", "signal"]
    if kind.endswith("listener") or kind == "udp":
        actions += ["knock", "accept"] * 3  # other processes hold these, so closing does less
    else:
        actions += ["write", "write", "shutdown", "close", "expire"]
    return "wait epoll" if dice.random() < 0.1 else f"{dice.choice(actions)} {kind}"


def test_random_runs_match_new_processes(program, tmp_path):
    dice = random.Random(int(os.environ.get("TEST_SEED", 1)))
    with ForkServer(program, [], tmp_path, {"CLOSUREX_CHECK": "1"}) as server:
        for _ in range(int(os.environ.get("TEST_RUNS", 150))):
            steps = [random_step(dice) for _ in range(dice.randrange(30))]
            data = script(*steps, *(["crash epoll"] if dice.random() < 0.1 else []))
            assert server.run(data).stdout.decode() == in_new_process(program, data), steps
        server.hang_up()
        assert server.stderr() == ""


@pytest.fixture(scope="module")
def unrestorable(tmp_path_factory):
    return compile_program(PROGRAMS / "unrestorable.c", tmp_path_factory.mktemp("un") / "program",
                           f"-I{paths.INCLUDE}")


@pytest.mark.parametrize("what, complaint", [
    ("inotify", "descriptor 5 is of a kind that cannot be put back"),
    ("listener", "descriptor 5 was shut down"),
    ("thread", "a thread or child process is older than the snapshot"),
    ("child", "a thread or child process is older than the snapshot")])
def test_what_cannot_be_put_back_is_said_once(unrestorable, tmp_path, what, complaint):
    with ForkServer(unrestorable, [what], tmp_path) as server:
        assert [server.run(b"").outcome for _ in range(4)] == ["exit 0"] * 4
        server.hang_up()
        assert (tmp_path / "closurex.log").read_text().count(complaint) == 1


def test_descriptors_from_outside_are_left_alone(unrestorable, tmp_path):
    launcher = ["bash", "-c", 'exec "$@" 9< <(printf ABC)', "bash"]
    with ForkServer(unrestorable, ["outsider"], tmp_path, launcher=launcher) as server:
        assert [server.run(b"").outcome for _ in range(3)] == ["exit 65", "exit 66", "exit 67"]
        server.hang_up()
        assert server.stderr() == ""


@pytest.mark.parametrize("mutator, outcome", [("sender.so", "exit 65"), ("", "exit 1")])
def test_another_mutator_may_send_the_input_ahead(unrestorable, tmp_path, monkeypatch, mutator,
                                                  outcome):
    monkeypatch.chdir(tmp_path)
    with ForkServer(unrestorable, ["arrivals"], tmp_path,
                    {"AFL_CUSTOM_MUTATOR_LIBRARY": mutator}) as server, \
            socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as sender:
        server.run(b"")
        for _ in range(3):
            sender.sendto(b"A", "inbox")
            assert server.run(b"").outcome == outcome
        assert ("custom mutator" in server.stderr()) == bool(mutator)
