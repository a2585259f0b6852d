"""A folder of files to damage, the program that damages it, and the journals that bring it back."""

from __future__ import annotations

import contextlib
import fcntl
import os
import random
import signal
import stat
import struct
import subprocess
from pathlib import Path

from support import paths
from support.build import cached_program
from support.forkserver import ForkServer
from support.processes import running, wait_for

NAMES = "a b big d d/x d/y d/sub e e/x new two link twin way/x d/../a lost".split()
(OVERWRITE, APPEND, CREATE, TRUNCATE, UNLINK, UNLINK_AT, RENAME, EXCHANGE, RENAME_NEW, LINK,
 SYMLINK, MKDIR, RMDIR, CHMOD, TOUCH, MAP, LABEL, UNLABEL, KEEP, CHMOD_KEPT, REOPEN_KEPT, BIND,
 WRITE_HELD, WRITE_MAPPED, MAP_HELD, SHELL, CREAT) = range(27)
CRASH, HANG, OUTLIVE, FILL = range(100, 104)
SELF, THREAD, CHILD = range(3)
# As root, so that modes still forbid something.
WITHOUT_PRIVILEGES = ["setpriv", "--bounding-set=-all", "--inh-caps=-all"] * (os.getuid() == 0)


def program(*flags: str) -> Path:
    return cached_program(paths.TESTS / "files/programs/changes.c", "-w", "-pthread", *flags)


def script(build: str = "", env: dict[str, str] | None = None) -> Path:
    return cached_program(paths.TESTS / "files/programs/script.c", "-w", *build.split(), env=env)


def step(what: int, one: str = "a", two: str = "b", who: int = SELF) -> bytes:
    return bytes([what, NAMES.index(one), NAMES.index(two), who])


def random_steps(draw: random.Random) -> bytes:
    """Few names in each input, so that its steps meet."""
    names = draw.sample(range(len(NAMES)), draw.choice([3, 5, len(NAMES)]))
    kinds = [*range(SHELL), CREAT, RENAME, RENAME, UNLINK, OVERWRITE]
    others = draw.choice([[], [], [], [THREAD], [CHILD]])
    return b"".join(bytes([SHELL if draw.random() < 0.002 else draw.choice(kinds),
                           *draw.choices(names, k=2), draw.choice([SELF] * 4 + others)])
                    for _ in range(draw.choice([2, 10, 40])))


def plant(folder: Path, twins: bool = True) -> None:
    tree = folder / "tree"
    (tree / "d" / "sub").mkdir(parents=True)
    (tree / "e").mkdir()
    for name in ("a", "b", "d/x", "d/y", "../held", "../mapped"):
        (tree / name).write_text(f"precious {name}\n")
    (tree / "big").write_bytes(random.Random(1).randbytes(40000))
    (tree / "link").symlink_to("a")
    (tree / "way").symlink_to("d")
    (tree / "lost").symlink_to("two")
    if twins:
        os.link(tree / "b", tree / "twin")
    with contextlib.suppress(OSError):  # not every file system has them
        for name in ("a", "e"):
            os.setxattr(tree / name, "user.label", b"old")


def listing(folder: Path) -> dict[str, tuple]:
    """All that rollback promises of the planted files."""
    found = {}
    for path in [*folder.glob("tree"), *folder.glob("tree/**/*"), *folder.glob("held"),
                 *folder.glob("mapped"), *folder.glob("work")]:
        info = path.lstat()
        data = (path.read_bytes() if stat.S_ISREG(info.st_mode)
                else os.readlink(path) if path.is_symlink() else None)
        labels = [os.getxattr(path, name, follow_symlinks=False)
                  for name in os.listxattr(path, follow_symlinks=False)]
        found[str(path.relative_to(folder))] = (
            oct(info.st_mode), info.st_uid, info.st_nlink, info.st_mtime_ns, data, labels)
    return found


def settings(journals: Path, **more: str) -> dict[str, str]:
    return {"CLOSUREX_FILES": "rollback", "CLOSUREX_JOURNAL": str(journals), **more}


def serve(binary: Path, folder: Path, journals: Path, mode: str = "auto") -> ForkServer:
    """With CLOSUREX_CHECK, a loaded machine does not make the target fall back to forking."""
    environment = settings(journals, CLOSUREX_MODE=mode, CLOSUREX_CHECK="1")
    return ForkServer(binary, [], folder, environment, launcher=WITHOUT_PRIVILEGES)


def unfinished(journals: Path) -> list[Path]:
    return sorted(path.parent for path in journals.glob("journal-*/log"))


def await_guardians(journals: Path) -> None:
    wait_for(lambda: not unfinished(journals), "the guardian to finish")


def guardian_of(journal: Path) -> int:
    """It holds a lock on the log's second byte."""
    with (journal / "log").open("rb") as log:
        answer = fcntl.fcntl(log, fcntl.F_GETLK, struct.pack("hhqqi4x", fcntl.F_WRLCK, 0, 1, 1, 0))
    return int(struct.unpack("hhqqi4x", answer)[4])


def kill_everything(server: ForkServer, binary: Path, journals: Path) -> None:
    """As kill -9 of a whole container does. `binary` must be a copy that only this server runs."""
    for journal in unfinished(journals):
        assert (guardian := guardian_of(journal)) in running(binary)
        os.kill(guardian, signal.SIGKILL)
    server.close()

    def are_gone() -> bool:
        for pid in (left := running(binary)):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        return not left
    wait_for(are_gone, "the target's processes to end")


def recover(journals: Path) -> subprocess.CompletedProcess[str]:
    return subprocess.run([*WITHOUT_PRIVILEGES, paths.CLOSUREX, "recover", journals],
                          capture_output=True, text=True)
