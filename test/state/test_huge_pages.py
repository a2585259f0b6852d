"""The kernel may fill memory with a huge page between two runs, and no fault tells of that."""

import ctypes
import os
import re
from pathlib import Path

import pytest

from support.forkserver import ForkServer

PROCESS_MADVISE, MADV_COLLAPSE = 440, 25
HUGE_PAGE = 2 << 20


def collapse(pid, start):
    """Does at once what khugepaged does in its own time. Returns whether it worked."""
    handle = os.pidfd_open(pid)
    span = (ctypes.c_size_t * 2)(start, HUGE_PAGE)
    result = ctypes.CDLL(None).syscall(PROCESS_MADVISE, handle, span, ctypes.c_size_t(1),
                                       MADV_COLLAPSE, 0)
    os.close(handle)
    return result == HUGE_PAGE


def can_collapse():
    memory = ctypes.create_string_buffer(b"x" * 2 * HUGE_PAGE)
    return collapse(os.getpid(), (ctypes.addressof(memory) + HUGE_PAGE - 1) & -HUGE_PAGE)


def blocks_of(pid):
    spans = re.findall(r"^(\w+)-(\w+) rw-p", Path(f"/proc/{pid}/maps").read_text(), re.MULTILINE)
    return [int(start, 16) for start, end in spans
            if int(end, 16) - int(start, 16) == 2 * HUGE_PAGE]


def test_a_collapsed_block_comes_back_clean(program, tmp_path):
    if not can_collapse():
        pytest.skip("needs MADV_COLLAPSE for another process: Linux 6.1, and CAP_SYS_NICE")
    with ForkServer(program("sparse-block"), [], tmp_path, {"CLOSUREX_SNAPSHOT": "main"}) as server:
        pid = [server.run(b"usual").pid for _ in range(40)][-1]
        assert blocks_of(pid), "the runner keeps no block for the next run"
        for start in blocks_of(pid):
            collapse(pid, start)
        assert [server.run(b"more").stdout for _ in range(3)] == [b"0\n"] * 3
