"""Set-up on first use moves into the snapshot, and hides no bug."""

import itertools
import json
import shutil
import time

import pytest

from afl_support import run_tool
from support import paths
from support.forkserver import ForkServer
from support.fuzzer import Campaign, fuzz

PATIENCE = 60
DRIVER, LOOP = ("-fsanitize=fuzzer", "-pthread"), ("-DLOOP=1000", "-pthread")


@pytest.fixture(params=["driver", "stdin", "file", "loader"])
def command(request, build):
    if request.param == "loader":
        return [paths.LOADER, str(build.library("lazy.c"))]
    flags = DRIVER if request.param == "driver" else LOOP
    return [build("lazy.c", *flags), *(["@@"] if request.param == "file" else [])]


def calibrate(server, data):
    """Repeats an input, as afl-fuzz does with each find, and returns what those runs printed."""
    return {server.run(data).stdout for _ in range(5)}


def inputs_before(server, data=b"q"):
    return int(server.run(data).stdout.split()[-1])


def warm_up(server, data):
    """A busy machine can spoil a trial, which is then made again later."""
    before, deadline = inputs_before(server, b"r"), time.monotonic() + PATIENCE
    while inputs_before(server) == before:
        assert time.monotonic() < deadline
        assert len(calibrate(server, data)) <= 2  # the first may hold what an errand printed


def saved_sets(instance):
    return [[path.read_bytes() for path in sorted(folder.iterdir())]
            for folder in sorted((instance / "closurex_warm_up").glob("*"))]


def run_until(server, prefix, is_done):
    deadline = time.monotonic() + PATIENCE
    for number in itertools.count():
        assert time.monotonic() < deadline
        if is_done(server.run(prefix + b"%d" % number)):
            return


def await_crash(campaign, first_byte):
    deadline = time.monotonic() + PATIENCE
    while not any(path.read_bytes()[:1] == first_byte for path in campaign.saved("crashes")):
        assert time.monotonic() < deadline and campaign.process.poll() is None, campaign.log()
        time.sleep(0.05)


def test_each_set_up_gets_one_input(command, tmp_path):
    with ForkServer(command[0], command[1:], tmp_path) as server:
        warm_up(server, b"a")
        warm_up(server, b"b")
        calibrate(server, b"another a")
        assert [inputs_before(server, data) for data in (b"a", b"q", b"b", b"q")] == [2] * 4
        stats = server.final_stats()
    assert saved_sets(tmp_path) == [[b"a"], [b"a", b"b"]]
    assert (stats["warm_up_inputs"], stats["warm_up_folder"]) == ("2", "closurex_warm_up/2")


@pytest.mark.parametrize("flags, data, env", [
    (DRIVER, b"q", {}),
    (DRIVER, b"s", {}),
    (DRIVER, b"a", {"CLOSUREX_SNAPSHOT": "main"}),
    (DRIVER, b"a", {"CLOSUREX_WARM_UP": "none"}),
    (("-DLOOP=1",), b"a", {}),
    ((*LOOP, "-DSTICKY"), b"a", {}),
    (LOOP, b"c", {}),
], ids=["cheap", "always slow", "main", "none", "one iteration", "stale stdin", "child"])
def test_left_alone(build, tmp_path, flags, data, env):
    with ForkServer(build("lazy.c", *flags), [], tmp_path, env) as server:
        for _ in range(3):
            calibrate(server, data)
            assert inputs_before(server) == 0
        stats = server.final_stats()
    assert (stats["warm_up_inputs"], saved_sets(tmp_path)) == ("0", [])
    assert ("has started a child process" in stats.get("warm_up_obstacle", "")) == (data == b"c")


def test_a_trial_that_comes_to_nothing_prints_nothing(build, tmp_path):
    with ForkServer(build("lazy.c", *DRIVER), [], tmp_path) as server:
        calibrate(server, b"s")
        assert len(server.run(b"q").stdout.splitlines()) == 1
        assert int(server.final_stats()["snapshots"]) > 1


def test_snapshot_holds_a_thread_that_the_warm_up_started(build, tmp_path):
    with ForkServer(build("lazy.c", *DRIVER), [], tmp_path) as server:
        warm_up(server, b"t")
        for data in (b"t1", b"t2", b"w", b"t3"):
            run = server.run(data)
            assert run.stdout.endswith(b"w after 1\n" if data == b"w" else b"t after 1\njob 1\n")
        assert server.final_stats()["threads_kept"] == "1"


def test_warm_up_that_each_run_would_repeat_is_dropped(build, tmp_path):
    with ForkServer(build("lazy.c", *DRIVER), [], tmp_path) as server:
        warm_up(server, b"t")
        run_until(server, b"e", lambda run: run.stdout == b"e after 0\n"
                  and server.run(b"q").stdout == b"q after 0\n")


def test_cold_run_reports_its_crash(build, tmp_path):
    with ForkServer(build("lazy.c", *DRIVER), [], tmp_path) as server:
        warm_up(server, b"a")
        run_until(server, b"u", lambda run: run.outcome == "signal SIGSEGV")
        assert inputs_before(server) == 1


def test_warm_up_that_many_crashes_need_is_dropped(build, tmp_path):
    with ForkServer(build("lazy.c", *DRIVER), [], tmp_path) as server:
        warm_up(server, b"p")
        assert server.run(b"a").outcome == "signal SIGABRT"
        run_until(server, b"a", lambda run: run.outcome == "exit 0")
        run_until(server, b"a", lambda run: run.stdout.endswith(b"after 1\n"))
    first, second = saved_sets(tmp_path)
    assert first == [b"p"] and second[0].startswith(b"a")


def test_campaign_stays_stable(build, tmp_path):
    with Campaign(tmp_path, [build("lazy.c", *DRIVER)], seeds=[b"a", b"b"], execs=None) as campaign:
        await_crash(campaign, b"w")
    assert campaign.fuzzer_stats()["stability"] == "100.00%"
    assert campaign.saved("hangs") == []
    assert "warm-up" in run_tool(tmp_path, paths.CLOSUREX, "status", "out").stdout.decode()


def test_queue_entry_gets_a_cold_run(build, scripted):
    campaign = scripted([build("lazy.c", *DRIVER)], "q u r", seed="a",
                        until="out/default/crashes/id:cold,sig:11,src:2")
    assert campaign.findings().crashes == {"u"}


def test_triage_tries_alone_and_then_warm(command, tmp_path):
    if command[0] == paths.LOADER:  # Without overlays, the sandbox sees no other folder in /tmp.
        command = [paths.LOADER, shutil.copy(command[1], tmp_path)]
    instance = fuzz(tmp_path, command, seeds=[b"q"], execs=20,
                    env={"CLOSUREX_SNAPSHOT": "main"}).instance
    shutil.rmtree(instance / "crashes")
    for name, data in {"crashes/id:0": b"u", "crashes/id:1": b"w", "closurex_warm_up/1/1": b"a",
                       "closurex_warm_up/2/1": b"b"}.items():
        (instance / name).parent.mkdir(parents=True, exist_ok=True)
        (instance / name).write_bytes(data)
    triage = run_tool(tmp_path, paths.CLOSUREX, "triage", "out", "-o", "bundles", "--json")
    bugs = {bug["frames"][0]["function"]: bug for bug in json.loads(triage.stdout)["bugs"]}
    assert {name: (bug["warm_up_inputs"], bug["reproduced"]) for name, bug in bugs.items()} == {
        "use_unbuilt": (0, 10), "use_twice": (1, 10)}
    shutil.rmtree(tmp_path / "out")
    for options in ([], ["--no-sandbox"]):
        replay = run_tool(tmp_path, paths.CLOSUREX, "replay", bugs["use_twice"]["bundle"], *options)
        assert b"same bug" in replay.stdout, replay.stderr


def test_verify_warms_its_reference(command, build, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "abquw":
        (tmp_path / "in" / name).write_text(name)
    plain = ["--reference", build("lazy.c", *LOOP, reference=True)] if "@@" in command else []
    done = run_tool(tmp_path, paths.CLOSUREX, "verify", "-i", "in", "--json", *plain, "--",
                    *command)
    report = json.loads(done.stdout)
    assert (report["result"], report["unstable"]) == ("same", 0)
    assert report["runtime"]["warm_up_inputs"] >= 1


def test_folder_with_no_inputs_is_refused(build, tmp_path):
    done = run_tool(tmp_path, build("lazy.c", *LOOP), env={"CLOSUREX_WARM_UP": str(tmp_path)})
    assert done.returncode == 78 and b"files named 1, 2" in done.stderr
