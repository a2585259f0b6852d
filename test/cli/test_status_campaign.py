"""`closurex status` on campaigns of the real afl-fuzz."""

import json

from command_line import build, closurex
from support.fuzzer import Campaign, fuzz
from support.processes import wait_for


def described(campaign):
    output = closurex("status", "--json", campaign.out).stdout
    return json.loads(output)["instances"][0] if output else {}


def test_running_then_finished_then_taken_over_by_a_plain_build(tmp_path):
    with Campaign(tmp_path, [build("actor", tmp_path), "@@"], execs=None) as campaign:
        wait_for(lambda: described(campaign).get("verdict") == "fast", "runs in place")
        assert described(campaign)["running"]
    found = described(campaign)
    assert (found["running"], found["verdict"]) == (False, "fast")
    assert found["stats"]["hot_globals"][0]["name"] == "ledger"
    names = {entry["name"] for entry in found["stats"]["hot_globals"]}
    assert not names & {"completed.0", "quick_status", "in_loop", "rss_limit_kb"}
    assert closurex("status", "--min-in-place", "90", campaign.out).returncode == 0

    with Campaign(tmp_path, [build("actor", tmp_path, reference=True), "@@"],
                  execs=None) as campaign:
        wait_for(lambda: described(campaign).get("verdict") == "stale", "the figures to go stale")


def test_instance_whose_lock_cannot_be_seen_runs_elsewhere_until_it_ends(tmp_path):
    def state():
        return json.loads(closurex("status", "--json", view).stdout)["instances"][0]["state"]

    view = tmp_path / "view"  # the same files in another folder, as on another machine
    view.mkdir()
    with Campaign(tmp_path, [build("actor", tmp_path)], execs=None) as campaign:
        for name in "fuzzer_stats", "plot_data", "closurex_stats":
            wait_for((campaign.instance / name).exists, name)
            (view / name).symlink_to(campaign.instance / name)
        wait_for(lambda: state() == "elsewhere", "its writes to be seen")
    wait_for(lambda: state() == "finished", "its end to be seen")


def test_call_that_replaces_runners_is_named(tmp_path):
    with Campaign(tmp_path, [build("actor", tmp_path, "-DUNRESTORABLE")], execs=None) as campaign:
        wait_for(lambda: described(campaign).get("verdict") == "slow", "runners to be replaced")
    assert described(campaign)["stats"]["replaced_by"][0]["cause"] == "mlockall"


def test_fork_mode(tmp_path):
    campaign = fuzz(tmp_path, [build("actor", tmp_path)], execs=20, env={"CLOSUREX_MODE": "fork"})
    found = described(campaign)
    assert found["verdict"] == "forking" and "CLOSUREX_MODE" in found["stats"]["mode_reason"]


def test_plain_build(tmp_path):
    campaign = fuzz(tmp_path, [build("actor", tmp_path, reference=True)], execs=20)
    done = closurex("status", "--min-in-place", "1", campaign.out)
    assert done.returncode == 1 and "(finished): not a ClosureX build" in done.stdout
