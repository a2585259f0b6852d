"""`closurex verify` on real builds: it finds what leaks between runs, and nothing else."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from command_line import assert_refused, build, closurex, verify, write_corpus
from support import paths
from support.fuzzer import fuzz
from support.processes import running, wait_for

BYSTANDERS = [f"bystander {number}" for number in range(12)]
HAS_ASLR = Path("/proc/sys/kernel/randomize_va_space").read_text() != "0\n"
needs_aslr_switch = pytest.mark.skipif(
    not HAS_ASLR or subprocess.run(["setarch", "-R", "true"], capture_output=True).returncode != 0,
    reason="ASLR is off, or cannot be switched off")


@pytest.fixture(scope="module")
def actor(tmp_path_factory):
    return build("actor", tmp_path_factory.mktemp("actor"))


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return build("actor", tmp_path_factory.mktemp("plain"), "-DDAMAGED", reference=True)


def apart(report):
    return {Path(entry["input"]).name: (entry["verdict"], *entry["aspects"])
            for entry in report["apart"]}


@pytest.mark.parametrize("options, arguments, route", [
    ([], ["@@"], "shared-memory"),
    ([], ["-c", "@@"], "shared-memory"),
    ([], [], "shared-memory"),
    (["-e", "gif"], ["@@"], "shared-memory"),
    (["-f", "fixed"], ["@@"], "shared-memory"),
    (["-f", "fixed"], ["fixed"], "file"),
])
def test_same_by_each_input_route(tmp_path, actor, options, arguments, route):
    report = verify(tmp_path, ["one", "two", "exit", "abort"], *options, "--", actor, *arguments)
    assert (report["result"], report["same"], report["all_alike"]) == ("same", 4, False)
    assert report["runtime"]["input"] == route
    assert (report["runtime"]["snapshot"] == "late") == (route == "shared-memory")
    assert report["runtime"]["runs_in_place"] > report["inputs"]
    assert os.listdir(tmp_path) == ["corpus"]


@pytest.mark.parametrize("victim, aspect, where, expected, got", [
    ("fire stdout", "stdout", "line 2", "armed: 0", "armed: 1"),
    ("fire stderr", "stderr", "line 1", "armed: 0", "armed: 1"),
    ("fire crash", "outcome", "", "exit 0", "signal SIGABRT"),
    ("fire late", "stdout", "after the first MiB", "(not kept)", "(not kept)"),
])
def test_kept_variable_is_found_with_its_shortest_cause(tmp_path, actor, victim, aspect, where,
                                                        expected, got):
    report = verify(tmp_path, [*BYSTANDERS, "load", "arm", victim], "--", actor, "@@")
    [difference] = report["differences"]
    assert difference["input"] == f"corpus/{victim}"
    assert (difference["after"], difference["shortest"]) == (["corpus/load", "corpus/arm"], True)
    assert difference["what"][0] == dict(aspect=aspect, where=where, expected=expected, got=got)
    assert (report["result"], report["same"], report["different"]) == ("different", 14, 1)


def test_difference_in_coverage_alone_and_as_text(tmp_path, actor):
    write_corpus(tmp_path, ["load", "arm", "fire coverage"])
    done = closurex("verify", "-i", "corpus", "-t", "10000", "--", actor, cwd=tmp_path)
    assert done.returncode == 1
    assert done.stdout.startswith("Different: corpus/fire coverage\n  coverage, ")
    assert "after 2 earlier inputs:\n    corpus/load\n    corpus/arm\n" in done.stdout
    assert "3 inputs: 2 same, 1 different\n" in done.stdout


def test_hang_in_place_only(tmp_path, actor):
    report = verify(tmp_path, ["load", "arm", "fire hang"], "-t", "100", "--", actor)
    [difference] = report["differences"]
    assert difference["what"][0]["got"] == "timeout"


def test_examination_stops_at_five_differences(tmp_path, actor):
    inputs = ["load", "arm", *(f"fire stdout {number}" for number in range(7))]
    report = verify(tmp_path, inputs, "--", actor)
    assert (report["different"], report["unexamined"]) == (5, 2)


def test_order_follows_the_seed(tmp_path, actor):
    def order(seed):
        verify(tmp_path, [f"log {number}" for number in range(12)], "--seed", seed, "--", actor)
        return (tmp_path / "log").rename(tmp_path / "old").read_text()

    assert order("1") == order("1") != order("2")


def test_what_the_fork_server_cannot_repeat_is_counted_apart(tmp_path, actor):
    varying = ["pid", "clock", "read"]
    if HAS_ASLR:
        varying.append("address")
    report = verify(tmp_path, [*varying, "one", "two", "write one", "write two"], "--", actor, "@@")
    assert (report["result"], report["same"], report["addresses"]) == ("same", 4, "inherited")
    assert {name: found[:2] for name, found in apart(report).items()} == {
        name: ("unstable", "stdout") for name in varying}


@needs_aslr_switch
def test_program_that_depends_on_addresses_is_compared_without_aslr(tmp_path, actor):
    report = verify(tmp_path, ["address", "layout"], "--", actor, "@@")
    assert (report["result"], report["same"], report["addresses"]) == ("same", 2, "fixed")
    assert "with ASLR off" in closurex("verify", "-i", "corpus", "--", actor, cwd=tmp_path).stdout


@needs_aslr_switch
def test_addresses_of_another_build_are_no_difference(tmp_path, actor, plain):
    report = verify(tmp_path, ["layout"], "--reference", plain, "--", actor)
    assert (report["result"], report["unstable"]) == ("inconclusive", 1)


@needs_aslr_switch
def test_cure_is_named_where_aslr_must_stay_on(tmp_path, actor):
    refusal = tmp_path / "refusal.so"
    subprocess.run(["gcc", "-shared", "-x", "c", "-", "-o", refusal], check=True,
                   input=b"int personality(long wanted) { return -1; }")
    write_corpus(tmp_path, ["address"])
    done = closurex("verify", "-i", "corpus", "--", actor, cwd=tmp_path,
                    env={"LD_PRELOAD": str(refusal)})
    assert done.returncode == 2 and "Allow the personality system call" in done.stdout


def test_stack_overflow_and_huge_output_are_the_same(tmp_path, actor):
    report = verify(tmp_path, [*BYSTANDERS, "recurse", "huge"], "--", actor, "@@")
    assert (report["result"], report["same"]) == ("same", 14)


def test_hangs_are_compared_by_outcome(tmp_path, actor):
    report = verify(tmp_path, [*BYSTANDERS, "hang", "flood"], "-t", "300", "--", actor, "@@")
    assert (report["result"], report["hangs"]) == ("same", 2)


@pytest.mark.parametrize("text, timeout, reason", [("hang", "50", "every input timed out"),
                                                   ("pid", "10000", "--ignore")])
def test_comparing_nothing_is_no_success(tmp_path, actor, text, timeout, reason):
    report = verify(tmp_path, [text], "-t", timeout, "--", actor)
    assert report["result"] == "inconclusive" and reason in report["reason"]


def test_ignore_leaves_the_rest_to_compare(tmp_path, actor):
    report = verify(tmp_path, ["pid"], "--ignore", "stdout", "--", actor)
    assert (report["result"], report["same"], report["ignored"]) == ("same", 1, ["stdout"])


def test_falling_back_is_no_success(tmp_path, actor):
    report = verify(tmp_path, ["one"], "--", actor, env={"CLOSUREX_MODE": "fork"})
    assert (report["result"], report["same"]) == ("inconclusive", 0)
    assert "fell back" in report["reason"] and "CLOSUREX_MODE" in report["reason"]


def test_nothing_in_place_is_no_success(tmp_path, actor):
    report = verify(tmp_path, ["abort 1", "abort 2"], "--", actor)
    assert (report["result"], report["same"]) == ("inconclusive", 2)
    assert "no run was restored in place" in report["reason"] and "crash=" in report["reason"]


def test_mostly_unstable_inputs_are_no_success(tmp_path, actor):
    report = verify(tmp_path, ["clock 1", "clock 2", "one"], "--", actor)
    assert (report["result"], report["same"], report["unstable"]) == ("inconclusive", 1, 2)
    assert report["reason"].startswith("2 of 3 inputs gave no steady result")


def test_budget_that_is_too_small_leaves_inputs_out_and_says_so(tmp_path, actor):
    inputs = [f"nap {number}" for number in range(2000)]  # 200 s at least, without a budget
    report = verify(tmp_path, inputs, "--budget", "2", "--", actor)
    assert report["budget"] == 2 and report["different"] == 0 and 1 <= report["inputs"] <= 25
    assert report["inputs"] + report["not_reached"] == 2000


def test_difference_is_found_within_an_ample_budget(tmp_path, actor):
    report = verify(tmp_path, ["load", "arm", "fire stdout"], "--budget", "1000", "--", actor)
    assert (report["different"], report["not_reached"]) == (1, 0)


def test_progress_is_shown_on_a_terminal(tmp_path, actor):
    write_corpus(tmp_path, ["one", "two"])
    ours, theirs = os.openpty()
    with subprocess.Popen([paths.CLOSUREX, "verify", "-i", "corpus", "-t", "10000", "--", actor],
                          cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=theirs):
        os.close(theirs)
        assert os.read(ours, 4096).startswith(b"\rstep 1 of 4, under the fork server: 0/2")
    os.close(ours)


def test_target_that_does_not_read_its_input_is_pointed_out(tmp_path, actor):
    assert verify(tmp_path, ["one", "two"], "--", actor, "wrong-name")["all_alike"]


def test_plain_build_is_refused_as_the_target(tmp_path, plain):
    write_corpus(tmp_path, ["one"])
    assert_refused(closurex("verify", "-i", "corpus", "--", plain, cwd=tmp_path),
                   "not a ClosureX build")


def test_reference_shows_what_the_build_changed(tmp_path, actor, plain):
    inputs = ["one", "exit", "abort", "damage"]
    assert verify(tmp_path, inputs, "--", actor, "@@")["same"] == 4
    report = verify(tmp_path, inputs, "--reference", plain, "--", actor, "@@")
    [difference] = report["differences"]
    assert (report["same"], difference["input"], difference["after"]) == (3, "corpus/damage", [])
    assert [what["expected"] for what in difference["what"]] == ["damaged"]
    assert difference["by_build"]


def test_sanitizer_reports_are_compared_by_kind(tmp_path):
    target = build("actor", tmp_path, "-fsanitize=address")
    report = verify(tmp_path, [*BYSTANDERS, "overrun"], "--", target, "@@")
    assert (report["result"], report["same"]) == ("same", 13)
    assert report["runtime"]["runs_in_place"] < report["runtime"]["runs"]


def test_persistent_harness_is_held_to_its_first_iteration(tmp_path):
    report = verify(tmp_path, ["one", "two", "kept"], "--", build("loop", tmp_path))
    [difference] = report["differences"]
    assert (report["same"], difference["after"]) == (2, ["corpus/kept"])
    assert difference["what"] == [{"aspect": "stdout", "where": "line 1", "expected": "1 kept 0",
                                   "got": "1 kept 1"}]


def test_libfuzzer_harness(tmp_path):
    target, reference = (build("libfuzzer", tmp_path, "-fsanitize=fuzzer", reference=is_plain)
                         for is_plain in (False, True))
    report = verify(tmp_path, ["!", "a", "bb", "four"], "--reference", reference, "--", target)
    assert (report["result"], report["same"]) == ("same", 4)


@pytest.mark.parametrize("arguments", [[], ["@@"]], ids=["stdin", "file"])
def test_harness_in_a_shared_library(tmp_path, arguments):
    library = build("libfuzzer", tmp_path, "-shared", "-fPIC")
    report = verify(tmp_path, ["!", "a", "bb", "four"], "--", paths.LOADER, library, *arguments)
    assert (report["result"], report["same"]) == ("same", 4)


def test_common_prefixes_use_the_cache(tmp_path):
    inputs = [f"{first}\nb\nc\nd\n{last}\n" for first in "xy" for last in range(12)]
    report = verify(tmp_path, inputs, "--", build("messages", tmp_path))
    assert (report["result"], report["same"]) == ("same", 24)
    assert report["runtime"]["cache_hits"] > 0


def test_afl_fuzz_output_folder_as_the_corpus(tmp_path, actor):
    campaign = fuzz(tmp_path, [actor, "@@"], seeds=[b"one", b"exit"], execs=200)
    (campaign.instance / "crashes/id:000099").write_text("abort")
    (campaign.instance / "crashes/README.txt").write_text("no input")
    saved = sum(len(campaign.saved(kind)) for kind in ("queue", "crashes", "hangs"))
    done = closurex("verify", "--json", "-i", campaign.out, "--", actor, "@@", cwd=tmp_path)
    assert (done.returncode, json.loads(done.stdout)["inputs"]) == (0, saved)


def test_odd_empty_nested_and_oversized_inputs(tmp_path, actor):
    nested = tmp_path / "corpus" / "nested"
    nested.mkdir(parents=True)
    (nested / os.fsdecode(b"\xff\x1b\"$(x)")).write_text("pid")
    (nested / "empty").touch()
    (nested / "largest").write_bytes(bytes(1 << 20))
    (nested / "too large").write_bytes(bytes((1 << 20) + 1))
    os.mkfifo(nested / "pipe")
    report = verify(tmp_path, [], "--", actor, "@@")
    assert (report["inputs"], report["same"], report["skipped"]) == (3, 2, 1)
    assert list(apart(report)) == ["\\xff\x1b\"$(x)"]


def test_interruption_leaves_nothing_behind(tmp_path):
    target = build("actor", tmp_path)
    write_corpus(tmp_path, ["hang"])
    (tmp_path / "tmp").mkdir()
    with subprocess.Popen([paths.CLOSUREX, "verify", "-i", "corpus", "-t", "100000", "--", target],
                          cwd=tmp_path, env={**os.environ, "TMPDIR": "tmp"}) as command:
        wait_for((tmp_path / "hanging").exists, "the run to hang")
        command.send_signal(signal.SIGTERM)
    assert (command.returncode, os.listdir(tmp_path / "tmp")) == (2, [])
    wait_for(lambda: not running(target), "the target to end")
