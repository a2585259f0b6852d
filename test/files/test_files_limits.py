"""What cannot be journalled is refused aloud, and no file is lost to it."""

import errno
import os
import subprocess
import time

import pytest

from file_trees import (APPEND, CHILD, FILL, OUTLIVE, OVERWRITE, TRUNCATE, UNLINK, await_guardians,
                        listing, plant, program, serve, settings, step)
from support import paths
from support.build import cached_program
from support.forkserver import ForkServer, ProtocolError

MODES = pytest.mark.parametrize("mode", ["auto", "fork"])


def results(run):
    return [int(word) for word in run.stdout.split(b"\n")[1].split()]


@MODES
def test_a_file_over_the_limit_is_not_touched(folder, journals, mode):
    with (folder / "vast").open("wb") as vast:
        vast.truncate((1 << 30) + 1)
    (folder / "tree/new").symlink_to("../vast")
    with serve(program(), folder, journals, mode) as server:
        assert results(server.run(step(OVERWRITE, "new") + step(OVERWRITE, "a"))) == [-27, 0]
        stats = server.final_stats()
    assert (folder / "vast").stat().st_size == (1 << 30) + 1
    assert f"openat of {folder}/vast: one run may save 1 GiB" in stats["files_refusal"]
    assert stats["files_refusal"] in (folder / "closurex.log").read_text()
    status = subprocess.run([paths.CLOSUREX, "status", folder], capture_output=True, text=True)
    assert "1 call failed because rollback" in " ".join(status.stdout.split())


def test_a_file_with_two_names_needs_a_journal_on_its_file_system(folder, far_journals):
    before = listing(folder)
    with serve(program(), folder, far_journals) as server:
        assert results(server.run(step(UNLINK, "twin") + step(UNLINK, "a"))) == [-16, 0]
        assert "set CLOSUREX_JOURNAL" in server.final_stats()["files_refusal"]
    assert listing(folder) == before


def test_nothing_runs_where_undoing_would_be_forbidden(folder, journals):
    before = listing(folder)
    deny = cached_program(paths.TESTS / "state/programs/deny.c", "-lseccomp", compiler="gcc")
    done = subprocess.run([deny, str(errno.EPERM), "openat2", "--", program()], cwd=folder,
                          input=step(OVERWRITE, "a"), capture_output=True,
                          env=os.environ | settings(journals))
    assert done.returncode == 78 and b"openat2" in done.stderr and b"seccomp" in done.stderr
    assert listing(folder) == before


@pytest.fixture
def small_disk(tmp_path):
    """A file system of 256 KiB, and a launcher that enters the namespace in which it is mounted."""
    disk = tmp_path / "disk"
    disk.mkdir()
    script = 'mount -t tmpfs -o size=256k none "$0" && echo ready && exec cat'
    with subprocess.Popen(["unshare", "-m", "sh", "-c", script, disk], stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as holder:
        if not holder.stdout.readline():
            pytest.skip("no mount namespace can be made")
        yield (type(disk)(f"/proc/{holder.pid}/root{disk}"),
               ["nsenter", "-m", "-t", str(holder.pid), "env", "-C", disk])


@MODES
@pytest.mark.parametrize("where", ["beside", "elsewhere"])
def test_a_full_disk(tmp_path, small_disk, mode, where):
    disk, launcher = small_disk
    plant(disk)
    before = listing(disk)
    journals = tmp_path / ("disk" if where == "beside" else "") / "journals"
    with ForkServer(program(), [], tmp_path / "out", settings(journals, CLOSUREX_MODE=mode),
                    launcher=launcher) as server:
        refused = -28 if where == "beside" else 0
        assert results(server.run(step(FILL, "new") + step(TRUNCATE, "big", "a"))) == [-28, refused]
        assert listing(disk) == before
        for filled in ("new", "a"):  # its entry is older, so the copy must come back to a full disk
            run = server.run(step(APPEND, filled) + step(OVERWRITE, filled)
                             + step(TRUNCATE, "big", "a") + step(FILL, filled))
            assert results(run)[1:] == [0, 0, -28]
            assert listing(disk) == before


def test_two_names_of_a_file_in_a_container_image(tmp_path, journals):
    """Writing by one name parts it from the other, which still shows the same inode."""
    plant(tmp_path / "image")
    for name in ("upper", "scratch", "here"):
        (tmp_path / name).mkdir()
    script = ('mount -t overlay none -o lowerdir=image,upperdir=upper,workdir=scratch here '
              '|| exit 77; cd here; "$0" >/dev/null; cat tree/b tree/twin')
    done = subprocess.run(["unshare", "-m", "sh", "-c", script, program()], cwd=tmp_path,
                          input=step(OVERWRITE, "b") + step(OVERWRITE, "twin"), capture_output=True,
                          env=os.environ | settings(journals))
    if done.returncode == 77 or b"unshare" in done.stderr:
        pytest.skip("no overlay can be mounted")
    assert done.stdout == b"precious b\n" * 2


@MODES
def test_a_child_that_outlives_its_run_is_ended(folder, journals, mode):
    before = listing(folder)
    with serve(program(), folder, journals, mode) as server:
        for who in (0, CHILD):
            server.run(step(OUTLIVE, "a", who=who))
            time.sleep(0.02)  # it would have written by now
            assert listing(folder) == before


def test_instances_that_share_a_file_stop_and_name_the_cure(tmp_path, folder, journals):
    before = listing(folder)
    first, second = (ForkServer(program(), [], tmp_path / name, settings(journals),
                                launcher=["env", "-C", folder]) for name in "12")
    with first, second:
        first.run(step(OVERWRITE, "a"))
        assert results(second.run(step(OVERWRITE, "b"))) == [0]
        with pytest.raises(ProtocolError):
            second.run(step(OVERWRITE, "a"))
        assert f"{folder}/tree/a: another fuzzer instance changes it too" in second.stderr()
        assert "a folder of its own" in second.stderr()
        assert results(first.run(step(OVERWRITE, "a"))) == [0]
    await_guardians(journals)
    assert listing(folder) == before


def test_a_run_cannot_touch_the_journal(folder, journals):
    with serve(program(), folder, journals) as server:
        server.run(b"")
        (folder / "tree/new").symlink_to(next(journals.glob("*/log")))
        assert results(server.run(step(OVERWRITE, "new"))) == [-1]


@pytest.mark.parametrize("obstacle, words", [("open", "Set CLOSUREX_JOURNAL"),
                                             ("watch", "installing a seccomp filter")])
def test_it_does_not_start_unprotected(folder, journals, obstacle, words):
    before, launcher = listing(folder), []
    journals.mkdir()
    if obstacle == "open":
        journals.chmod(0o777)
    else:
        launcher = [cached_program(paths.TESTS / "state/programs/deny.c", "-lseccomp",
                                   compiler="cc"), "1", "seccomp", "--"]
    with pytest.raises(ProtocolError, match=f"exit status 78.*{words}"):
        ForkServer(program(), [], folder, settings(journals), launcher=launcher)
    alone = subprocess.run([*launcher, program()], cwd=folder, env=os.environ | settings(journals),
                           input=step(UNLINK), capture_output=True)
    assert alone.returncode == 78 and words.encode() in alone.stderr
    assert listing(folder) == before
