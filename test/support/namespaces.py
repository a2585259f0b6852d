"""Runs part of a test in a new pid namespace, as in a container."""

from __future__ import annotations

import ctypes
import os
import tempfile
import traceback
from pathlib import Path
from typing import BinaryIO, Callable, NoReturn

import pytest

NEW_MOUNTS, NEW_USERS, NEW_PIDS = 0x20000, 0x10000000, 0x20000000
PRIVATE_TREE = 0x44000  # MS_PRIVATE | MS_REC
PR_SET_PDEATHSIG, SIGKILL = 1, 9
FAILED, REFUSED = 1, 77

libc = ctypes.CDLL(None, use_errno=True)


def in_pid_namespace(action: Callable[[], object]) -> None:
    """`action` runs in a fork that has pid 1. Its targets get small pids, can signal no process
    outside, and end with it. Skips the test where the machine allows no such namespace."""
    with tempfile.TemporaryFile(buffering=0) as report:
        if (child := os.fork()) == 0:
            run_and_exit(lambda: enter(action, report), report, REFUSED)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        report.seek(0)
        text = report.read().decode()
    if status == REFUSED:
        pytest.skip(f"this machine does not allow a pid namespace: {text.splitlines()[-1]}")
    assert status == 0, text


def run_and_exit(action: Callable[[], object], report: BinaryIO, on_failure: int) -> NoReturn:
    try:
        action()
        os._exit(0)
    except BaseException:
        report.write(traceback.format_exc().encode())
    finally:
        os._exit(on_failure)


def call(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def enter(action: Callable[[], object], report: BinaryIO) -> None:
    user, group = os.geteuid(), os.getegid()
    call(libc.unshare(NEW_MOUNTS | NEW_PIDS | (NEW_USERS if user else 0)))
    if user:
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    call(libc.mount(None, b"/", None, PRIVATE_TREE, None))
    if first := os.fork():
        os._exit(os.waitstatus_to_exitcode(os.waitpid(first, 0)[1]) & 0xff)
    call(libc.prctl(PR_SET_PDEATHSIG, SIGKILL))
    call(libc.mount(b"proc", b"/proc", b"proc", 0, None))
    run_and_exit(action, report, FAILED)
