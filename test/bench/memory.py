"""Measures memory: of a target under the fuzzer, and of the same program alone."""

from __future__ import annotations

import os
from contextlib import suppress
from pathlib import Path

from bench.builds import clean_environment
from bench.errors import BenchError
from support.processes import parent_of
from support.stats import read_stats


def descendants_kib(ancestor: int) -> int:
    """Proportional set size of all processes below `ancestor`: a shared page counts once."""
    parents = {int(pid): parent_of(int(pid)) for pid in os.listdir("/proc") if pid.isdigit()}
    total, waiting = 0, [ancestor]
    while waiting:
        current = waiting.pop()
        for child in (pid for pid, parent in parents.items() if parent == current):
            waiting.append(child)
            with suppress(FileNotFoundError, ProcessLookupError):  # It has just ended.
                total += int(read_stats(Path(f"/proc/{child}/smaps_rollup"))["Pss"].split()[0])
    return total


def peak_kib(command: list[str]) -> int:
    """Peak resident size of one run with no fuzzer."""
    _, status, usage = os.wait4(os.posix_spawn(command[0], command, clean_environment()), 0)
    if status:
        raise BenchError(f"{command[0]} fails when run alone (wait status {status})")
    return int(usage.ru_maxrss)
