"""Uncommon ways to reach a file. Each is either undone, or refused aloud."""

import os
import shutil
import signal
import subprocess
import time

import pytest

from file_trees import (WITHOUT_PRIVILEGES, await_guardians, guardian_of, kill_everything, listing,
                        recover, script, settings, unfinished)
from support.forkserver import ForkServer, ProtocolError
from support.fuzzer import fuzz
from support.processes import running, wait_for

MODES = pytest.mark.parametrize("mode", ["auto", "fork"])
needs_root = pytest.mark.skipif(os.getuid(), reason="needs root")


def start(folder, journals, mode="auto", build="", set_up="", launcher=WITHOUT_PRIVILEGES,
          binary=None):
    return ForkServer(binary or script(build), [], folder, launcher=launcher,
                      env=settings(journals, CLOSUREX_MODE=mode, CLOSUREX_CHECK="1", SET_UP=set_up))


def answers(server, steps):
    return server.run(steps.encode()).stdout.decode().partition("| ")[2].strip()


LONGEST_PATH = "tree" + "/" * 4090 + "a"
UNDONE = {
    "longest path": f"unlink {LONGEST_PATH}",
    "slash after a link": "touch tree/way/",
    "nameless file": "nameless tree;write new;name tree/new;rename tree/new tree/a",
    "hole": "edit tree/a;pour hole",
    "room": "edit tree/a;pour room",
    "copied range": "edit tree/a;pour range tree/big",
    "sent": "edit tree/a;pour send tree/big",
    "spliced": "edit tree/a;pour splice",
    "pipe": "unlink tree/a;mkfifo tree/a",
    "other folder": "chdir tree/d;rename ../d ../moved;unlink x;make ../a",
    "removed name": "read tree/a;unlink tree/a;reopen;write over;fchmod 0600",
}


@MODES
def test_what_is_undone(folder, journals, mode):
    before = listing(folder)
    with start(folder, journals, mode) as server:
        for name, steps in [*UNDONE.items()] * 2:
            assert set(answers(server, steps).split()) == {"ok"}, name
            assert listing(folder) == before, name


@MODES
@pytest.mark.parametrize("steps", [
    "read tree/d;chmod tree 0;unlinkat x",
    "read tree/d/x;chmod tree 0;reopen",
    "chdir tree/d;chmod .. 0;unlink x",
    "mkdir tree/new;chdir tree/new;rmdir ../new;unlink ../a"])
def test_a_file_that_has_no_path_for_us_is_refused(folder, journals, mode, steps):
    before = listing(folder)
    with start(folder, journals, mode) as server:
        assert answers(server, steps).split()[-1] != "ok"
        assert "no path" in server.final_stats()["files_refusal"]
    assert listing(folder) == before


@MODES
@pytest.mark.parametrize("build", ["-DINIT", "-DLOOP"])
def test_a_file_that_start_up_holds(folder, journals, mode, build):
    """Undoing the first step puts the file's time back, which must not hide the write."""
    with start(folder, journals, mode, build, "edit tree/a") as server:
        for first in ("fchmod 0600", "unlink tree/a", "label new", "sleep 0", "fchmod 0600"):
            assert answers(server, f"show tree/a;{first};write spoilt") == "644:precious a:ok ok ok"
        assert answers(server, "show tree/a") == "644:precious a:ok"


@MODES
def test_a_descriptor_outlasts_the_removal_of_its_name(folder, journals, mode):
    before = listing(folder)
    with start(folder, journals, mode, "-DINIT", "read tree/a") as server:
        assert answers(server, "unlink tree/a") == "ok"
        assert answers(server, "fchmod 0600;reopen;write spoilt") == "ok ok ok"
        assert listing(folder) == before


@pytest.mark.parametrize("build", ["", "-DLOOP"])
@pytest.mark.parametrize("set_up", ["make new 0200;work", "make new;resize 2000000000;work"])
def test_a_start_up_that_cannot_be_saved_is_repeated(folder, journals, build, set_up):
    with start(folder, journals, "auto", build, set_up) as server:
        assert [answers(server, "write text") for _ in range(3)] == ["ok"] * 3
    await_guardians(journals)
    assert not (folder / "new").exists()


def test_a_call_that_would_fail_anyway_is_no_clash(tmp_path, folder, journals):
    (folder / "tree/a").chmod(0o444)
    (folder / "tree/e").chmod(0o555)
    launcher = [*WITHOUT_PRIVILEGES, "env", "-C", folder]
    with start(tmp_path / "1", journals, launcher=launcher) as first, \
            start(tmp_path / "2", journals, launcher=launcher) as second:
        for server in (first, second, first):
            assert answers(server, "edit tree/a;make tree/e/new;mkdir tree/e/new") == (
                "EACCES EACCES EACCES")


@needs_root
def test_a_file_that_would_come_back_with_another_owner_stays(folder, far_journals):
    os.chown(folder / "tree/a", 12345, 12345)
    before = listing(folder)
    with start(folder, far_journals) as server:
        assert answers(server, "unlink tree/a") == "EBUSY"
    assert listing(folder) == before


@needs_root
@pytest.mark.parametrize("steps", ["edit tree/a;write spoilt", "chown tree/a 1"])
def test_a_program_gets_its_capabilities_back(folder, journals, steps):
    """The kernel takes them from a file that is written or given away."""
    (folder / "tree/a").chmod(0o755)
    try:
        os.setxattr(folder / "tree/a", "security.capability", b"\0\0\0\2\0\4" + bytes(14))
    except OSError:
        pytest.skip("files can have no capabilities here")
    before = listing(folder)
    with start(folder, journals, "fork", launcher=()) as server:
        assert set(answers(server, steps).split()) == {"ok"}
        assert listing(folder) == before


def test_a_ring_from_start_up_is_refused(folder, journals):
    if subprocess.run([script()], input=b"ring", capture_output=True).stdout != b"| ok ":
        pytest.skip("this kernel makes no io_uring")
    with pytest.raises(ProtocolError), start(folder, journals, "auto", "-DINIT", "ring") as server:
        server.run(b"")
    assert "io_uring" in (folder / ".stderr").read_text()


# ---- Another root ----


@needs_root
@pytest.mark.parametrize("build", ["", "-DINIT -DLOOP"])
def test_a_path_in_a_jail_is_not_taken_for_one_outside(tmp_path, folder, journals, build):
    inside = tmp_path / f"jail{folder}/tree"
    inside.mkdir(parents=True)
    before = listing(folder)
    with start(folder, journals, "auto", build, f"chroot {tmp_path}/jail", ()) as server:
        server.run(b"")
        server.begin(f"make {folder}/tree/a;mkdir {folder}/tree/new;hang".encode())
        wait_for((inside / "new").exists, "the run")
    await_guardians(journals)
    assert listing(folder) == before and not list(inside.iterdir())


@needs_root
@MODES
def test_a_mount_cannot_make_one_file_pass_for_another(folder, journals, mode):
    before = listing(folder)
    if subprocess.run(["unshare", "-m", "true"], stderr=subprocess.DEVNULL).returncode:
        pytest.skip("no mount namespace can be made")
    with start(folder, journals, mode, launcher=["unshare", "-m"]) as server:
        answers(server, "mount tree/d;make-new tree/d/x;close;umount tree/d")
        answers(server, "unshare;mount tree/e tree/d;unlink tree/e/y")
        assert answers(server, "unshare;mount tree/d;make-new tree/d/x") == "ok ok ok"
        assert listing(folder) == before
        assert "mount" in server.final_stats()["files_refusal"]


def killed_in(tmp_path, folder, journals, steps, **options):
    binary = type(folder)(shutil.copy(script(), tmp_path))
    server = start(folder, journals, binary=binary, **options)
    server.begin(f"{steps};hang".encode())
    wait_for(lambda: b"| " in (folder / ".stdout").read_bytes(), "the run")
    kill_everything(server, binary, journals)


def test_a_journal_that_has_moved_is_kept(tmp_path, folder, journals):
    """As when a container's volume is seen from outside, where its paths mean other files."""
    before = listing(folder)
    killed_in(tmp_path, folder, journals, "unlink tree/a")
    done = recover(journals.rename(tmp_path / "moved"))
    assert done.returncode == 1 and f"was made as {journals}/" in done.stderr
    assert recover((tmp_path / "moved").rename(journals)).returncode == 0
    assert listing(folder) == before


# ---- What the user does afterwards ----


def test_a_change_after_a_recovery_that_failed_stays(tmp_path, folder, journals):
    killed_in(tmp_path, folder, journals, "make tree/a;make tree/d/x;write spoilt")
    journals.chmod(0o500)  # nothing can be set aside
    assert recover(journals).returncode == 1
    journals.chmod(0o700)
    time.sleep(0.1)
    (folder / "tree/a").write_text("mine")
    assert recover(journals).returncode == 0
    assert (folder / "tree/a").read_text() == "mine"
    assert (folder / "tree/d/x").read_text() == "precious d/x\n"


def test_a_writer_that_has_outlived_the_kill_cannot_spoil_the_last_copy(tmp_path, folder, journals):
    with (folder / "tree/a").open("r+"):
        killed_in(tmp_path, folder, journals, "edit tree/a;write spoilt")
        assert "still open for writing" in recover(journals).stderr
    assert "precious a\n" in [path.read_text() for path in journals.glob("*.aside/*-*")]


def test_a_renaming_that_cannot_be_undone_loses_neither_file(folder, journals):
    with start(folder, journals) as server:
        server.begin(b"rename tree/d/x tree/a;hang")
        wait_for(lambda: not (folder / "tree/d/x").exists(), "the run")
        shutil.rmtree(folder / "tree/d")
    await_guardians(journals)
    assert (folder / "tree/a").read_text() == "precious a\n"
    assert [path.read_text() for path in journals.glob("*.aside/*-*")] == ["precious d/x\n"]


@pytest.mark.parametrize("mode, build, set_up", [
    ("fork", "-DINIT", "edit tree/a"), ("auto", "-DLOOP", "edit tree/a"),
    ("auto", "-DLOOP", "make tree/a;close")])
@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_change_just_after_the_campaign_stays(folder, journals, mode, build, set_up, keeps_time):
    """A script's next command can be quicker than the guardian."""
    with start(folder, journals, mode, build, set_up) as server:
        answers(server, "write spoilt")
        os.kill(guardian := guardian_of(*unfinished(journals)), signal.SIGSTOP)
    time.sleep(0.02)  # a step of the files' clock
    (folder / "tree/a").write_text("mine")
    if keeps_time:
        os.utime(folder / "tree/a", (5, 5))
        time.sleep(0.02)
    os.kill(guardian, signal.SIGCONT)
    await_guardians(journals)
    assert (folder / "tree/a").read_text() == "mine"
    assert [path.read_text() for path in journals.glob("*.aside/*-*")] == ["precious a\n"]


def test_by_hand_the_files_are_back_when_it_has_crashed(folder, journals):
    for number in range(20):
        (folder / "tree/a").write_text(f"version {number}")
        done = subprocess.run([script()], input=b"make tree/a;make tree/big;abort", cwd=folder,
                              env=os.environ | settings(journals), stdout=subprocess.DEVNULL)
        assert done.returncode == -signal.SIGABRT
        assert (folder / "tree/a").read_text() == f"version {number}"


def test_by_hand_signals_reach_it_and_its_children_end(tmp_path, folder, journals):
    before, binary = listing(folder), type(folder)(shutil.copy(script(), tmp_path))
    environment = os.environ | settings(journals, SET_UP="make tree/a;fork;hang")
    with subprocess.Popen([binary], cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE,
                          env=environment) as run:
        assert run.stdout.read(6) == b"ok ok "
        run.send_signal(signal.SIGUSR1)
        assert run.wait() == -signal.SIGUSR1
    assert listing(folder) == before
    wait_for(lambda: not running(binary), "its child to end", 5)


# ---- Warm-up inputs ----


@pytest.mark.parametrize("steps, warm_ups", [("make-new out;pack", "0"),
                                             ("make-new out;set-up;unlink out", "1")])
def test_no_run_finds_the_files_of_a_warm_up_input(folder, journals, steps, warm_ups):
    """The first harness is quicker the second time only because its output exists."""
    def campaign():
        with ForkServer(script("-DLOOP"), [], folder, settings(journals, SET_UP="")) as server:
            for data in [*[steps] * 6, "sleep 0"] * 3:
                assert "failed" not in server.run(data.encode()).stdout.decode().split("| ")[-1]
            return server.final_stats()["warm_up_inputs"]
    assert any(campaign() == warm_ups for _ in range(5))  # on a busy machine a trial can fail


# ---- A second binary ----


@pytest.mark.parametrize("build", ["", "-DLOOP"])
def test_a_second_binary_does_not_find_the_changes_of_start_up(tmp_path, journals, build):
    fuzz(tmp_path, [script(build)], execs=150,
         options=["-c", script(build, env={"AFL_LLVM_CMPLOG": "1"})],
         env=settings(journals, SET_UP="make-new output;complain 9;work"),
         launcher=["sh", "-c", 'exec "$@" 9>>failures', "sh"])
    assert (tmp_path / "failures").read_text() == ""
