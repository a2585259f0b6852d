"""Looks at processes, and waits for conditions rather than for time to pass."""

from __future__ import annotations

import contextlib
import os
import time
from pathlib import Path
from typing import Callable, TypeVar

T = TypeVar("T")


def wait_for(condition: Callable[[], T], what: str, patience: float = 60) -> T:
    """Returns the first true value of `condition`; `patience` only bounds a failing test."""
    deadline, pause = time.monotonic() + patience, 0.001
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {patience} s for {what}")
        time.sleep(pause)
        pause = min(2 * pause, 0.05)
    return value


def parent_of(pid: int) -> int | None:
    """None if there is no such process."""
    try:
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except OSError:
        return None


def running(binary: Path) -> list[int]:
    """The live processes that execute `binary`."""
    wanted, found = str(binary.resolve()), []
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError):
            if os.readlink(f"/proc/{name}/exe") == wanted:
                found.append(int(name))
    return found
