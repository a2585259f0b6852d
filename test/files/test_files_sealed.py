"""Sealed runs that use files give what forked runs do, and leave the same files."""

import os
import random
import time

import pytest

from file_trees import script, settings
from support import paths
from support.build import cached_program
from support.forkserver import ForkServer
from support.processes import wait_for
from support.sealing import check_sealed
from support.switches import is_off, needs_on

NAMES = "old new table missing other ./old link ./new /dev/fd/4 /dev/fd/3 . twin".split()
(READ_ONLY, REWRITE, OVERWRITE, LOG, WRITE, PWRITE, WRITEV, READ, READV, SEEK, TRUNCATE, FSTAT,
 STAT, ACCESS, UNLINK, FLAGS, CLOEXEC, IDS, CREATE, SAME, MAP) = range(21)
SPIN, PIPE = 205, 206
SETTLE = b"\xff"  # an input that comes when files are old enough to be copied
BOTH = pytest.mark.parametrize("files", ["real", "rollback"])


def step(what, name="old", fd=0, value=7):
    return bytes([what, fd * 16 + NAMES.index(name), value])


EVERYDAY = [
    step(READ_ONLY, "table") + step(FSTAT) + step(READ) + step(MAP) + step(READ_ONLY, "missing"),
    step(STAT, "table") + step(STAT, "link") + step(ACCESS, "missing") + step(IDS),
    step(REWRITE) + step(WRITE) + step(SEEK) + step(PWRITE) + step(READ) + step(FSTAT) + step(STAT),
    step(OVERWRITE, "new") + step(WRITEV) + step(READ_ONLY, "new") + step(READV),
    step(CREATE, "other") + step(UNLINK, "other") + step(WRITE) + step(TRUNCATE) + step(FSTAT),
    step(LOG) + step(WRITE) + step(FLAGS),
]


def contents(folder):
    return {path.name: (path.read_bytes(), path.stat().st_mode) for path in folder.glob("[a-z]*")
            if path.is_file() and not path.name.startswith("closurex")}


def start(folder, files, mode, args=(), check="1"):
    """With `check`, no choice of the target depends on the load, but copies serve only once."""
    folder.mkdir(parents=True)
    for name in ("old", "table", "pair"):
        (folder / name).write_text(f"the {name} file\n" * 9)
    (folder / "link").symlink_to("table")
    os.link(folder / "pair", folder / "twin")
    return ForkServer(cached_program(paths.TESTS / "files/programs/habits.c", "-w"), ["@@", *args],
                      folder, settings(folder.parent / "journals", CLOSUREX_FILES=files,
                                       CLOSUREX_MODE=mode, CLOSUREX_CHECK=check))


def compare(folder, files, inputs, args=(), check_files=True, check="1"):
    """Returns the statistics of the runs in place."""
    with start(folder / "fork", files, "fork", args) as forked, \
            start(folder / "auto", files, "auto", args, check) as ours:
        for data in inputs:
            time.sleep(0.025 * (data == SETTLE))
            got, expected = ours.run(data), forked.run(data)
            assert (got.outcome, got.stdout) == (expected.outcome, expected.stdout), data.hex()
            assert not check_files or contents(ours.folder) == contents(forked.folder), data.hex()
        return ours.final_stats()


@BOTH
def test_everyday_habits_stay_sealed(tmp_path, files):
    check_sealed(lambda attempt: compare(tmp_path / str(attempt), files, EVERYDAY * 5), 28)


@needs_on("drafts", "sealing", "hooks", "shared-input")
def test_under_rollback_an_output_never_reaches_the_disk(tmp_path):
    stats = compare(tmp_path, "rollback", [b"", *EVERYDAY[2:5] * 3])
    assert stats["files_changes"] == "0"


def draw_steps(draw):
    names = draw.choice([NAMES[:2], NAMES[:5], NAMES])
    kinds = [*range(21), REWRITE, REWRITE, WRITE, WRITE, *range(200, 205)[:draw.choice([0, 5])]]
    return step(draw.choice([READ_ONLY, REWRITE]), draw.choice(names)) + b"".join(
        step(draw.choice(kinds), draw.choice(names), draw.choice([0, 0, 0, 1]), draw.randrange(256))
        for _ in range(draw.choice([3, 8, 20])))


@BOTH
def test_random_habits(request, tmp_path, files):
    """Sealing pauses after some broken seals, so there are several short campaigns."""
    draw, begun = random.Random(request.config.getoption("--seed")), 0
    for number in range(request.config.getoption("--sequences") // 400):
        inputs = [SETTLE, *(draw_steps(draw) for _ in range(25))]
        stats = compare(tmp_path / str(number), files, inputs)
        begun += int(stats["runs_sealed"]) + int(stats["seals_broken"])
    assert begun > 60 or is_off("sealing", "hooks", "shared-input")


@BOTH
def test_a_file_that_was_only_read_is_seen_to_change(tmp_path, files):
    look = step(READ_ONLY, "table") + step(READ, value=40) + step(FSTAT)
    change = step(OVERWRITE, "table", fd=1) + step(WRITE, fd=1, value=134)
    compare(tmp_path, files, [SETTLE, look, look, change, look, SETTLE, look,
                              look + change + step(SEEK, value=0) + step(READ), SETTLE, look,
                              look + step(MAP), look + step(UNLINK, "table") + step(200), look],
            check="0")


@BOTH
@pytest.mark.parametrize("last, answer", [("keeps-time out", "ok"), ("read link/x", "ENOTDIR")])
def test_a_draft_looks_like_a_file(tmp_path, files, last, answer):
    (tmp_path / "link").symlink_to("out")
    environment = settings(tmp_path / "journals", CLOSUREX_FILES=files, CLOSUREX_CHECK="1")
    with ForkServer(script(), [], tmp_path, environment) as server:
        for _ in range(4):
            run = server.run(f"make out;write text;{last}".encode())
            assert run.stdout.decode() == f"| ok ok {answer} "


def test_a_killed_run_has_written_its_output(tmp_path):
    with start(tmp_path / "here", "real", "auto") as server:
        server.run(b"")
        pid = server.begin(step(REWRITE) + step(WRITE, value=3) + step(SPIN))
        wait_for(lambda: b"write 4" in (server.folder / ".stdout").read_bytes(), "the write")
        assert server.finish(pid, timeout=0).outcome == "timeout"
        assert (server.folder / "old").read_bytes() == b"\3" * 4


@needs_on("late-snapshot")
@pytest.mark.parametrize("files, name, stop", [("real", "old", "openat, after 1 system"),
                                               ("rollback", "old", "before read"),
                                               ("rollback", "new", "before read")])
def test_under_rollback_start_up_passes_an_output(tmp_path, files, name, stop):
    inputs = [step(FSTAT) + step(WRITE) + step(SEEK, value=0) + step(READ) + step(UNLINK, name),
              *EVERYDAY] * 2
    assert stop in compare(tmp_path, files, inputs, [name], check_files=False)["snapshot_reason"]


@needs_on("late-snapshot")
def test_start_up_passes_a_pipe_and_every_run_finds_it_empty(tmp_path, monkeypatch):
    monkeypatch.setenv("PIPE", "1")
    stats = compare(tmp_path, "real", [b"", b"", step(PIPE), step(PIPE), b"", step(PIPE)] * 2)
    assert "before read" in stats["snapshot_reason"]
