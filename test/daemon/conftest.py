"""Makes the test process look like a fuzzer that gives shared-memory input, as the cache needs."""

import ctypes
from pathlib import Path

import pytest

ARG_START = 45  # among the fields of /proc/PID/stat that follow the name


@pytest.fixture(autouse=True)
def without_options():
    """A target reads its parent's command line, and would take Python's -c for afl-fuzz's."""
    start = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[ARG_START])
    line = Path("/proc/self/cmdline").read_bytes()
    ctypes.memmove(start, line.replace(b"\0-", b"\0_"), len(line))
    yield
    ctypes.memmove(start, line, len(line))
