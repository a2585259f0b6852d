"""CLOSUREX_RSS_LIMIT_MB and CLOSUREX_MALLOC_LIMIT_MB, in a campaign and with no fuzzer."""

import os
import signal
import subprocess

import pytest
from support.forkserver import ForkServer
from support.sandbox import needs_sandbox
from triage_support import Triage, build, campaign, closurex

RSS = {"CLOSUREX_RSS_LIMIT_MB": "40"}
MALLOC = {"CLOSUREX_MALLOC_LIMIT_MB": "100"}


@pytest.fixture(scope="module")
def hungry(tmp_path_factory):
    return build("hungry.c", tmp_path_factory.mktemp("hungry") / "hungry")


def run_alone(program, text, env):
    return subprocess.run([program], input=text, env={**os.environ, **env}, capture_output=True,
                          text=True, timeout=60)


@pytest.mark.parametrize("text, env, cause", [
    ("m 101", MALLOC, "malloc-limit"), ("c 101", MALLOC, "malloc-limit"),
    ("p 50", RSS, "rss-limit"), ("x 50", RSS, "rss-limit"), ("h 50", RSS, "rss-limit")])
def test_a_limit_strikes_with_no_fuzzer(hungry, text, env, cause):
    done = run_alone(hungry, text, env)
    assert done.returncode == -signal.SIGABRT and done.stderr.startswith(f"closurex: {cause}: ")


@pytest.mark.parametrize("text, env", [
    ("m 100", MALLOC), ("p 30", RSS), ("m 1000", RSS), ("m 1000", {}),
    ("p 50", dict.fromkeys(RSS, "0"))])
def test_a_run_within_its_limits_is_left_alone(hungry, text, env):
    done = run_alone(hungry, text, env)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("value", ["2G", "-1", " 5", "99999999999999999999"])
@pytest.mark.parametrize("name", [*RSS, *MALLOC])
def test_a_bad_value_is_refused(hungry, name, value):
    done = run_alone(hungry, "", {name: value})
    assert done.returncode == 78 and f"{name} is '{value}'" in done.stderr


@pytest.mark.parametrize("mode", ["strict", "fork"])
def test_only_the_oversized_runs_of_a_campaign_crash(hungry, tmp_path, mode):
    small = [b"p 1", b"m 99", b"p 30", b"p 1"]
    # Each touches other pages of one global, which stay resident in a runner.
    small += [b"g 6 %d" % start for start in range(0, 60, 6)] + [b"p 30"]
    with ForkServer(hungry, [], tmp_path, env=RSS | MALLOC | {"CLOSUREX_MODE": mode}) as server:
        for large in (b"p 50", b"x 50", b"h 60", b"m 101"):
            assert server.run(b"p 1").outcome == "exit 0"
            assert server.run(large).outcome in ("signal SIGABRT", "signal SIGKILL"), large
        assert [server.run(data).outcome for data in small] == ["exit 0"] * len(small)
        if mode == "strict":
            assert int(server.final_stats()["runs_in_place"]) >= 4


@needs_sandbox
def test_triage_names_the_limits_that_the_campaign_had(hungry, tmp_path):
    out = campaign(tmp_path, [hungry], [b"p 50", b"h 50", b"m 200", b"m 300"], env=RSS | MALLOC)
    triage = Triage(out)
    assert [(bug["title"].partition(" (")[0], bug["crashes"]) for bug in triage.bugs] == [
        ("rss-limit", 2), ("malloc-limit in reserve", 2)]
    done = closurex("replay", triage.bugs[0]["bundle"], cwd=tmp_path)
    assert "same bug: rss-limit" in done.stdout and "CLOSUREX_RSS_LIMIT_MB is 40" in done.stderr
