"""Campaigns under the real afl-fuzz, from their start to their list of bugs."""

import os
import pty
import select
import shutil
import signal
import socket
import tempfile
from pathlib import Path

import pytest
from launcher import Launcher, fuzzers_of, plant_files, processes_of, run
from support import paths
from support.build import cached_program, compile_program
from support.processes import parent_of, running, wait_for
from support.sandbox import fake_bubblewrap, needs_sandbox
from support.stats import read_stats

pytestmark = needs_sandbox
BOTH_WAYS = pytest.mark.parametrize("way", [[], ["--no-sandbox"]], ids=["sandbox", "none"])
REAL_FILES = {"CLOSUREX_FILES": "real"}  # so that only the sandbox stands in the way


@BOTH_WAYS
def test_from_seeds_to_bugs(folder, way):
    env = {"NEEDED_SETTING": "yes", "SOME_PASSWORD": "secret"}
    with Launcher(folder, "-j", "2", *way, "./subject", "argument", env=env) as launcher:
        launcher.wait_for_crash("main")
        launcher.wait_for_crash("r0-1")
        assert launcher.stop() == 0
    assert processes_of(folder) == {}
    assert "ABRT in main (subject.c:" in launcher.log() and "\n1 bug in " in launcher.log()
    assert "in-place" in (folder / "out/main/closurex_stats").read_text()
    (manifest,) = folder.glob("bundles/*/manifest.json")
    assert "NEEDED_SETTING=yes" in manifest.read_text() and "secret" not in manifest.read_text()


@BOTH_WAYS
def test_a_killed_rank_leaves_no_process_and_resumes(folder, way):
    words = ["-j", "1", *way, "./subject"]
    with Launcher(folder, *words, env={"JOB_COMPLETION_INDEX": "1"}) as launcher:
        crash = launcher.wait_for_crash("r1-0")[0]
    wait_for(lambda: not processes_of(folder), "the rank's processes to end")
    instance = folder / "out/r1-0"
    (instance / "queue/id:000099,src:000000").write_text("an earlier find")
    (instance / "fastresume.bin").unlink(missing_ok=True)  # AFL++ 5's index, which lacks that
    (instance / "fuzzer_stats").write_text("")  # as when afl-fuzz is killed while writing it
    with Launcher(folder, "-V", "1000", *words, env={"JOB_COMPLETION_INDEX": "1"}) as launcher:
        wait_for(lambda: "execs_done" in (instance / "fuzzer_stats").read_text(), "fuzzing")
        assert launcher.stop(signal.SIGTERM) == 128 + signal.SIGTERM
    assert "an earlier find" in [path.read_text("latin1") for path in instance.glob("queue/id*")]
    assert crash.exists() and "died" not in launcher.log() and "bug" not in launcher.log()


def test_an_instance_is_restarted_and_its_crashes_outlive_its_folder(folder):
    with Launcher(folder, "-j", "1", "--no-triage", "./subject") as launcher:
        launcher.wait_for_crash()
        assert "another 'closurex fuzz' is running" in run(folder, "./subject").stderr
        (first,) = fuzzers_of(folder)
        os.kill(first, signal.SIGKILL)
        launcher.wait_to_say("main died, and is started again: Killed")
        wait_for(lambda: list(folder.glob("out/main/crashes.*")), "afl-fuzz to resume")
        assert launcher.stop() == 0
    shutil.rmtree(folder / "out/main")
    (folder / "out/main").mkdir()
    done = run(folder, "--only-triage", "--bundles", "found", "./subject")
    assert done.returncode == 0 and "ABRT in main" in done.stdout and "Fuzzing" not in done.stdout
    assert len(list(folder.glob("found/*/manifest.json"))) == 1


def test_crashes_that_an_earlier_campaign_set_aside_are_kept_too(folder):
    (folder / "out/main/crashes.2024-01-01").mkdir(parents=True)
    (folder / "out/main/crashes.2024-01-01/id:000007").write_text("old")
    assert run(folder, "-j", "1", "-E", "1", "--no-triage", "./subject").returncode == 0
    assert (folder / "out/.kept/main/crashes/id:000007").read_text() == "old"


def test_an_instance_that_keeps_dying_is_given_up(folder):
    done = run(folder, "-j", "2", "-E", "100", "--no-triage", "--sanitizer", shutil.which("true"),
               "./subject")
    assert done.returncode == 1 and done.stderr.count("r0-1 died") == 2
    assert "main" not in done.stderr
    assert "r0-1 keeps dying, and is given up: PROGRAM ABORT : No instrumentation" in done.stderr


def test_a_target_that_refuses_to_start_is_quoted(folder):
    done = run(folder, "-j", "1", "./subject", env={"CLOSUREX_MODE": "quick"})
    assert done.returncode == 2 and "The target said: CLOSUREX_MODE" in done.stderr


@pytest.mark.parametrize("way, setting, fuzzed", [
    ([], {}, True), (["--no-sandbox"], {}, True), ([], REAL_FILES, False)])
def test_files_are_rolled_back_between_runs(folder, way, setting, fuzzed):
    """The program will not overwrite its output, so with real files it works only once."""
    packer = cached_program(paths.ROOT / "test/files/programs/packer.c")
    done = run(folder, "-j", "1", "-E", "1000", *way, packer, "@@",
               env={"CLOSUREX_JOURNAL": str(folder / "journal")} | setting)
    assert done.returncode == 0 and ("ABRT in main" in done.stdout) == fuzzed, done.stderr


def test_without_a_sandbox_files_are_put_back_even_if_afl_fuzz_is_killed(folder):
    (folder / "notes").write_text("planted")
    env = {"CARELESS": "linger", "CLOSUREX_JOURNAL": str(folder / "journal")}
    words = ["-j", "1", "--no-triage", "--no-sandbox", "./subject", folder / "notes"]
    with Launcher(folder, *words, env=env) as launcher:
        wait_for(lambda: not (folder / "notes").exists(), "the run to delete the file")
        (fuzzer,) = fuzzers_of(folder)
        launcher.process.send_signal(signal.SIGINT)
        os.kill(fuzzer, signal.SIGKILL)
        launcher.process.wait(120)
    assert (folder / "notes").read_text() == "planted" and processes_of(folder) == {}


def test_no_process_keeps_afl_fuzz_waiting_once_it_has_killed_its_fork_server(folder):
    """That is how afl-fuzz 4.04 ends at SIGINT, and it may then read until the pipe closes."""
    target = compile_program(Path(__file__).parent / "programs/tied.c", folder / "subject")
    stats = folder / "out/main/closurex_stats"
    with Launcher(folder, "-j", "1", "--no-triage", "./subject"):
        wait_for(lambda: stats.exists() and int(read_stats(stats)["runs_in_place"]) > 100, "runs")
        assert read_stats(stats)["tied_to_process"]
        (fuzzer,) = fuzzers_of(folder)
        os.kill(fuzzer, signal.SIGSTOP)
        (server,) = [pid for pid in running(target) if parent_of(pid) == fuzzer]
        os.kill(server, signal.SIGKILL)
        try:
            wait_for(lambda: not running(target), "the target's processes to end", 20)
        finally:
            os.kill(fuzzer, signal.SIGCONT)


def test_the_time_limit_and_a_warning(folder):
    done = run(folder, "-j", "1", "-V", "1", "--no-triage", "./subject")
    assert done.returncode == 0 and "it forks" not in done.stdout and processes_of(folder) == {}
    done = run(folder, "-j", "1", "-o", "forked", "-E", "50", "--no-triage", "./subject",
               env={"CLOSUREX_MODE": "fork"})
    assert "warning: main: off the fast path: it forks" in done.stdout


def test_the_warnings_of_status_are_shown_and_damaged_figures_do_no_harm(folder):
    (folder / "bin").mkdir()
    (folder / "bin/afl-fuzz").write_text('#!/bin/sh\nprintf "$STATS" >"$2/main/closurex_stats"\n')
    (folder / "bin/afl-fuzz").chmod(0o755)
    stats = "format_version : 1\\nmode : in-place\\nruns : 9\\nruns_in_place : 9\\ninput_read : no"
    for text, phrase in [(stats, "never reads its input"), ("\\0", "figures cannot be read")]:
        done = run(folder, "-j", "1", "-E", "1", "--no-triage", "./subject",
                   env={"PATH": f"{folder}/bin:{os.environ['PATH']}", "STATS": text})
        assert done.returncode == 0 and phrase in done.stdout


def test_a_first_find_shows_before_afl_fuzz_tells_of_it(folder):
    (folder / "bin").mkdir()
    (folder / "bin/afl-fuzz").write_text('#!/bin/sh\ncd "$2/main"; mkdir queue; >"queue/$NAME"\n')
    (folder / "bin/afl-fuzz").chmod(0o755)
    for out, name, phrase in [("a", "id:000001,src:000000", "last find 0:00:0"),
                              ("b", "id:000000,time:0,orig:a", "last find none yet")]:
        done = run(folder, "-j", "1", "-E", "1", "--no-triage", "-o", out, "./subject",
                   env={"PATH": f"{folder}/bin:{os.environ['PATH']}", "NAME": name})
        assert phrase in done.stdout


def test_a_terminal_gets_a_table(folder):
    ours, theirs = pty.openpty()
    shown = bytearray()

    def redrawn():
        if select.select([ours], [], [], 0)[0]:
            shown.extend(os.read(ours, 4096))
        return shown.count(b"\nall ") >= 2

    with Launcher(folder, "-j", "1", "./subject", env={"TERM": "xterm"}, output=theirs):
        wait_for(redrawn, "a second table")
    os.close(ours)
    os.close(theirs)
    assert b"A\x1b[J" in shown and b"RUNS/S" in shown and b"\nmain       running" in shown


@pytest.fixture
def host_folder():
    """A folder of which a sandbox has no throw-away copy."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as name:
        yield Path(name)


@BOTH_WAYS
def test_a_careless_target_does_harm_only_without_the_sandbox(folder, host_folder, way):
    planted = plant_files(folder, host_folder)
    with socket.create_server(("127.0.0.1", 0)) as listener:
        done = run(folder, "-j", "1", "-E", "3000", "--no-triage", *way, "./subject", *planted,
                   folder / "out/main/crashes/*", str(listener.getsockname()[1]),
                   env={"CARELESS": "yes"} | REAL_FILES)
        reached = bool(select.select([listener], [], [], 0)[0])
    assert done.returncode == 0, done.stderr
    assert reached == bool(way)
    assert [path.exists() and path.read_text() for path in planted] == 5 * [not way and "planted"]
    assert way or list(folder.glob("out/main/crashes/id*"))


@pytest.mark.parametrize("overlays", [True, False], ids=["overlays", "old-bubblewrap"])
def test_a_full_working_folder_is_thrown_away(folder, overlays):
    script = f'case "$*" in *--tmp-overlay*) exit 1; esac; exec {shutil.which("bwrap")} "$@"'
    env = {"CARELESS": "fill"} | REAL_FILES
    env |= {} if overlays else fake_bubblewrap(folder / "bin", script)
    words = ["-j", "1", "--no-triage", "--scratch", "20", "./subject", "big"]
    with Launcher(folder, *words, env=env) as launcher:
        wait_for(lambda: launcher.log().count("main wrote more than 20 MB") >= 2, "two restarts")
        assert launcher.stop() == 0
    assert not (folder / "big").exists()


def test_without_a_sandbox_each_instance_still_has_a_working_folder(folder):
    done = run(folder, "-j", "1", "-E", "20", "--no-triage", "--no-sandbox", "./subject", "big",
               env={"CARELESS": "fill", "TMPDIR": str(folder)} | REAL_FILES)
    assert done.returncode == 0 and not (folder / "big").exists()
    assert list(folder.glob("closurex-*")) == []
