"""Targets work on Debian 12's kernel, which is booted in QEMU."""

import subprocess

from inner import run_suite
from support import paths

KERNEL = paths.TESTS / "systems" / "kernel"
CASES = ["core-globals", "core-crash-and-hang", "fd-close-range", "heap-sbrk",
         "thread-runs-the-loop"]


def test_the_machine_has_its_own_kernel_and_reports_failure(tmp_path):
    done = subprocess.run([KERNEL, "bookworm", "sh", "-c", "uname -r; touch made && exit 7"],
                          cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout[:4]) == (7, "6.1.")
    assert not (tmp_path / "made").exists()


def test_a_few_cases():
    arguments = ["test/state/test_cases.py", "-n0", "-k", " or ".join(f"[{n}]" for n in CASES)]
    run_suite(*arguments).check_passed()  # fills the cache, as compiling in the machine is slow
    run_suite(*arguments, launcher=[KERNEL, "bookworm"]).check_passed()
