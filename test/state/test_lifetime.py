"""Runs make no processes, and no process outlives the fuzzer, however that ends."""

import contextlib
import os
import re
import shutil
import signal
import subprocess

import pytest

from support.forkserver import ForkServer
from support.fuzzer import Campaign, fuzz
from support.processes import parent_of, running, wait_for

from .case import Case
from .letters import check_letters


@pytest.fixture
def target(program, tmp_path):
    """A copy of its own, so that a test sees no other test's processes."""
    copy = tmp_path / "letters"
    shutil.copy(program("letters"), copy)
    yield copy
    for pid in running(copy):
        os.kill(pid, signal.SIGKILL)


def wait_until_gone(target):
    wait_for(lambda: not running(target), "the target's processes to end", 20)


ENDINGS = {"pipes-closed": lambda server: server.vanish(),
           "SIGTERM": lambda server: server.process.terminate(),
           "SIGKILL": lambda server: server.process.kill()}


@pytest.mark.parametrize("history", [b"", b"012", b"01a", b"01r", b"01h"], ids=repr)
@pytest.mark.parametrize("ending", ENDINGS)
def test_nothing_outlives_the_server(ending, history, target, tmp_path):
    with ForkServer(target, [], tmp_path / "out") as server:
        check_letters(server, history)
        assert running(target)
        ENDINGS[ending](server)
        wait_until_gone(target)


@pytest.mark.parametrize("hang", [b"h", b"p"], ids=["busy", "asleep"])
@pytest.mark.parametrize("ending", ENDINGS)
def test_a_hung_run_does_not_outlive_the_server(ending, hang, target, tmp_path):
    with ForkServer(target, [], tmp_path / "out") as server:
        check_letters(server, b"012")
        assert server.begin(hang) in running(target)
        ENDINGS[ending](server)
        wait_until_gone(target)


def test_the_keeper_ends_if_runner_and_server_are_killed_together(target, tmp_path):
    with ForkServer(target, [], tmp_path / "out") as server:
        runner = server.begin(b"p")
        keeper = parent_of(runner)
        os.kill(keeper, signal.SIGSTOP)
        os.kill(runner, signal.SIGKILL)
        wait_for(lambda: runner not in running(target), "the runner to end")
        server.process.kill()
        server.process.wait()
        with contextlib.suppress(ProcessLookupError):  # the kernel wakes an orphaned group too
            os.kill(keeper, signal.SIGCONT)
        wait_until_gone(target)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=lambda n: n.name)
def test_nothing_outlives_afl_fuzz(number, target, tmp_path):
    with Campaign(tmp_path, [target], seeds=[b"0"], execs=None, options=["-t", "1000", "-m", "200"],
                  env={"AFL_FORKSRV_INIT_TMOUT": "60000"}) as campaign:
        wait_for((campaign.instance / "fuzzer_stats").exists, "the campaign to start")
        assert running(target)
        campaign.process.send_signal(number)
        campaign.wait()
        wait_until_gone(target)


def test_no_fork_or_clone_per_run(tmp_path):
    if not shutil.which("strace"):
        pytest.skip("strace is not installed")
    if subprocess.run(["strace", "-o", os.devnull, "true"]).returncode:
        pytest.skip("this machine does not allow tracing")
    target, trace = Case.load("core-globals").build().binary, tmp_path / "trace"
    campaign = fuzz(tmp_path, [target], execs=2000, env={"CLOSUREX_MODE": "strict"},
                    launcher=["strace", "-f", "-o", trace, "-e", "trace=fork,vfork,clone,clone3"])
    assert int(campaign.fuzzer_stats()["execs_done"]) >= 2000
    assert 0 < len(re.findall(r"^\d+ +(?:v?fork|clone3?)\(", trace.read_text(), re.MULTILINE)) < 30
