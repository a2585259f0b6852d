"""libFuzzer's own interface: rejected inputs, and a harness's own mutators."""

import pytest

from afl_support import found
from support import paths
from support.fuzzer import fuzz

SEEDS = (b"01234567 first seed", b"short")
WITH_LIBRARY = {"AFL_CUSTOM_MUTATOR_LIBRARY": str(paths.MUTATOR), "AFL_CUSTOM_MUTATOR_ONLY": "1",
                "AFL_DISABLE_TRIM": "1"}
UNUSED = "own mutator is unused"


@pytest.fixture(params=["driver", "loader"])
def target(request, build):
    if request.param == "driver":
        return [build("own-mutator.c", "-fsanitize=fuzzer")]
    return [paths.LOADER, build.library("own-mutator.c")]


def log_of(campaign):
    path = campaign.instance / "closurex.log"
    return path.read_text() if path.exists() else ""


def makers_of_crashes(campaign):
    return {path.read_bytes()[8:9] for path in campaign.saved("crashes")}


@pytest.mark.parametrize("mode", ["auto", "fork"])
def test_rejected_input_stays_out_of_the_queue(build, scripted, mode):
    target = build("libfuzzer.c", "-fsanitize=fuzzer")
    # In fork mode the loop is AFL++'s own, and its argument is the inputs for one process.
    campaign = scripted([target, "-1"], "a n nn b", env={"CLOSUREX_MODE": mode})
    campaign.check_runs()
    assert campaign.findings() == found("a b")


def test_own_mutators_are_used(target, tmp_path):
    campaign = fuzz(tmp_path, target, seeds=SEEDS, execs=1500, env=WITH_LIBRARY)
    assert makers_of_crashes(campaign) == {b"M", b"X"}
    assert log_of(campaign) == ""


def test_unused_mutator_is_mentioned_once(target, tmp_path):
    campaign = fuzz(tmp_path, target, seeds=SEEDS, execs=300)
    assert makers_of_crashes(campaign) == set()
    assert log_of(campaign).count(UNUSED) == 1


@pytest.mark.parametrize("fault, words", [("crash", "crashed (Aborted)"), ("hang", "in time")])
def test_fuzzing_outlives_a_fault_in_the_mutator(build, tmp_path, fault, words):
    campaign = fuzz(tmp_path, [build("own-mutator.c", "-fsanitize=fuzzer")], seeds=SEEDS,
                    execs=1500, env={**WITH_LIBRARY, "FAULT": fault})
    assert int(campaign.fuzzer_stats()["execs_done"]) >= 1500
    assert log_of(campaign).count(words) == 1
    assert (campaign.instance / "closurex_mutator_input").stat().st_size > 0
