"""`closurex status` judges by time, and warns with a cure."""

import json

import pytest

from command_line import closurex
from written_campaigns import described, instance, text_lines, timed


def test_time_and_gain_as_text_and_json(tmp_path):
    instance(tmp_path, **timed(30, 10, 4, 6, forked=600), watched_by="getrusage=20 mmap=700 odd=1",
             disabled="keys", in_the_way="start-up writes to /var/log/app", seals_broken=4,
             runs_sealed=900, seal_broken_by="openat", start_time=1995)
    lines = text_lines(tmp_path)
    assert lines[0].endswith("(finished): faster than the fork server")
    assert {"gain an estimate: 12 times the fork server's speed",
            "forked one run under the fork server was measured at 600 microseconds",
            "time 50.0 microseconds a run: the program 60%, restoring 20%, watched calls 8%, "
            "new processes 12%",
            "watched 700 calls of mmap (getting or freeing memory)", "1 call of odd",
            "disabled keys", "obstacle start-up writes to /var/log/app",
            "sealed 900 runs were served from memory; 4 more had to leave it, lately for openat "
            "(opening a file)"} <= set(lines)
    found = described(tmp_path)
    assert (found["speed"], found["warnings"]) == ("faster", [])
    assert found["stats"]["time"] == dict(program=30, restoring=10, watched=4, new_processes=6,
                                          run=50, forked_run=600, estimated_gain=12,
                                          estimated_campaign_gain=None)


def test_fuzzers_own_time_lowers_the_campaigns_gain(tmp_path):
    instance(tmp_path, **timed(10000, forked=210000), start_time=1980)  # 20 ms for each run
    assert ("gain an estimate: 21 times the fork server's speed; 11 with afl-fuzz's own time"
            in text_lines(tmp_path))


@pytest.mark.parametrize("changes, verdict, speed, kinds, cure", [
    (timed(10, 1, 989, forked=300) | dict(watched_by="getrusage=9000"),
     "fast", "slower", ["slower"], "fewer calls of getrusage"),
    (timed(10, 290, forked=300), "fast", "even", ["no-gain"], "shrink the buffers"),
    (timed(10, 0, 0, 290, forked=300) | dict(runs_in_place=0),
     "slow", "even", ["no-gain"], "drop privileges"),
    (timed(20000, 10, forked=20300) | dict(in_the_way="start-up reads its pid"),
     "fast", "even", ["start-up-repeated"], "__AFL_INIT()"),
    (timed(20000, 10, forked=300), "fast", "even", [], ""),
    (timed(10, 0, 0, 290, forked=30000) | dict(runs_in_place=0), "slow", "faster", [], ""),
    (timed(10, 10), "fast", "unknown", [], ""),
    (timed(10, 10, forked=300) | dict(last_update=1500, threads_lost=1),
     "stale", "unknown", [], ""),
    ({}, "fast", "unknown", [], ""),
], ids="watched restoring replaced start-up long-runs skipped unmeasured stale release".split())
def test_speed_follows_time_and_verdict_the_share_in_place(tmp_path, changes, verdict, speed, kinds,
                                                           cure):
    found = described(instance(tmp_path, **changes))
    assert (found["verdict"], found["speed"]) == (verdict, speed)
    assert [warning["kind"] for warning in found["warnings"]] == kinds
    assert all(cure in warning["cure"] for warning in found["warnings"])
    assert ("fast path" in found["headline"]) == (not changes)


def test_unread_input_and_lost_threads(tmp_path):
    instance(tmp_path, **timed(10, forked=300) | dict(input_read="no", threads_lost=2))
    headline, unread, its_cure, lost, their_cure, *_ = text_lines(tmp_path)
    assert headline.endswith("): the target never reads its input")
    assert unread.startswith("warning the target never reads") and "@@" in its_cure
    assert lost.startswith("warning 2 threads started before the fork server")
    assert "AFL_EARLY_FORKSERVER=1" in their_cure and "AFL_DRIVER_DONT_DEFER=1" in their_cure


def test_gate_on_the_gain(tmp_path):
    instance(tmp_path / "a", **timed(100, forked=300))
    instance(tmp_path / "b", **timed(100, forked=200))
    assert closurex("status", "--min-gain", "2", tmp_path).returncode == 0
    instance(tmp_path / "c")
    done = closurex("status", "--json", "--min-gain", "2.5", tmp_path)
    report = json.loads(done.stdout)
    assert (done.returncode, report["below"]) == (1, [])
    assert report["below_gain"] == [str(tmp_path / name) for name in "bc"]
