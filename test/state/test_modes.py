"""CLOSUREX_MODE and the other settings: mistakes are errors, and a fallback is announced."""

import errno
import subprocess

import pytest

from support.forkserver import ForkServer, ProtocolError
from support.fuzzer import Campaign, fuzz
from support.switches import needs_on

from .case import Case
from .letters import check_letters

NO_SECCOMP = (errno.ENOSYS, "seccomp", "prctl:0=22")


@pytest.fixture(scope="module")
def harmless():
    """A program that no input crashes or hangs."""
    return Case.load("core-globals").build().binary


@pytest.mark.parametrize("name, value, choices", [
    ("CLOSUREX_MODE", "strcit", ["auto", "fork", "strict"]),
    ("CLOSUREX_MODE", "x" * 5000, ["auto", "fork", "strict"]),
    ("CLOSUREX_SNAPSHOT", "Late", ["auto", "late", "main"]),
    ("CLOSUREX_CHECK", "yes", ["0", "1"]),
], ids=lambda value: str(value)[:20])
def test_a_mistyped_value_is_an_error_that_lists_the_right_ones(name, value, choices, program,
                                                                tmp_path):
    with pytest.raises(ProtocolError, match="exit status 78"):
        ForkServer(program("letters"), [], tmp_path, {name: value})
    for log in (".stderr", "closurex.log"):
        message = (tmp_path / log).read_text()
        assert message.startswith("closurex: ")
        assert all(word in message for word in [name, *choices])


def test_a_mistyped_value_shows_in_the_output_of_afl_fuzz(harmless, tmp_path):
    campaign = Campaign(tmp_path, [harmless], env={"CLOSUREX_MODE": "strcit"})
    assert campaign.wait() != 0
    assert "CLOSUREX_MODE" in campaign.log()


def test_strict_mode_means_nothing_without_a_fuzzer(program, deny):
    done = subprocess.run([*deny(*NO_SECCOMP), program("letters")], input=b"0",
                          env={"CLOSUREX_MODE": "strict"}, capture_output=True)
    assert (done.returncode, done.stderr) == (ord("0"), b"")


def test_fork_mode_forks_for_every_run(program, tmp_path):
    with ForkServer(program("letters"), [], tmp_path, {"CLOSUREX_MODE": "fork"}) as server:
        assert len(set(check_letters(server, b"012a3"))) == 5
        assert server.final_stats()["mode"] == "fork"


def test_strict_mode_runs_in_place_and_says_nothing(program, tmp_path):
    with ForkServer(program("letters"), [], tmp_path, {"CLOSUREX_MODE": "strict"}) as server:
        assert len(set(check_letters(server, b"0k2l" * 25))) < 10
        assert server.final_stats()["mode"] == "in-place"
        assert server.stderr() == ""


def test_the_fallback_is_announced_and_the_campaign_goes_on(harmless, deny, tmp_path):
    campaign = fuzz(tmp_path, [harmless], execs=200, launcher=deny(*NO_SECCOMP))
    stats = campaign.closurex_stats()
    assert stats["mode"] == "fork" and stats["mode_cure"]
    assert "seccomp" in stats["mode_reason"]
    assert "closurex: " in campaign.log() and "seccomp" in campaign.log()
    assert "seccomp" in (campaign.instance / "closurex.log").read_text()


def test_strict_mode_refuses_to_fall_back(harmless, deny, tmp_path):
    campaign = Campaign(tmp_path, [harmless], launcher=deny(*NO_SECCOMP),
                        env={"CLOSUREX_MODE": "strict"})
    assert campaign.wait() != 0
    assert "closurex: " in campaign.log() and "seccomp" in campaign.log()


@needs_on("forking")
def test_forks_while_every_run_loses_its_process(program, tmp_path, monkeypatch):
    monkeypatch.delenv("__CLOSUREX_IN_PLACE")
    with ForkServer(program("letters"), [], tmp_path) as server:
        check_letters(server, b"ar" * 150 + b"0kl1")
        stats = server.final_stats()
    assert int(stats["runs_forked"]) > 50 and int(stats["runs_replaced"]) < 250
