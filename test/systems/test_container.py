"""Targets work under Docker's default seccomp profile, for a user without capabilities."""

import os
import subprocess

import pytest

from inner import run_suite
from sample import sample
from support import paths

CONTAINER = paths.TESTS / "systems" / "container"
SHELL = [CONTAINER, "sh", "-c", '"$@"; exit', "-"]

pytestmark = pytest.mark.skipif(os.geteuid() != 0, reason="only root can make the container")


def test_the_container_is_confined():
    said = subprocess.run(
        [CONTAINER, "sh", "-c", "echo pid $$; cat /proc/self/status; unshare --user true 2>&1"],
        stdout=subprocess.PIPE, text=True).stdout
    for fact in ("pid 1\n", "Uid:\t65534", "CapBnd:\t0000000000000000", "Seccomp:\t2",
                 "unshare failed: Operation not permitted"):
        assert fact in said


def test_the_cases():
    run_suite(*sample(3), launcher=SHELL).check_passed()


def test_daemons_and_rolling_files_back():
    run_suite("test/daemon/test_connect.py", "test/files/test_files_tools.py", "-k",
              "every_style or come_back or with_no_fuzzer or it_is_fuzzed",
              launcher=SHELL).check_passed()
