"""Targets work on aarch64, in Debian for arm64 under QEMU's emulator."""

import re
import subprocess

import pytest

from inner import run_suite
from sample import sample
from support import paths

MACHINE = paths.TESTS / "systems" / "arm64"
FOLDER = paths.ROOT / "libclosurex" / "arch" / "aarch64"
PAGES = {"arm64": 4096, "arm64-16k": 16384}
EVERY = 16


def test_each_lacked_call_that_the_runtime_makes_has_a_successor():
    numbers = (FOLDER / "numbers.def").read_text()
    lacked = numbers[numbers.index("FROM(300,"):numbers.index("FROM(424,")]
    sources = [*(paths.ROOT / "libclosurex").rglob("*.[ch]"),
               *(paths.ROOT / "afl-plugin" / "runtime").rglob("*.[ch]")]
    made = {name for source in sources for name in re.findall(
        r"(?:cx_sys\(|\.number = SYS_|FORWARD\(\w+, \w+, )(\w+)\b(?!, TRAP)", source.read_text())}
    made &= set(re.findall(r"(\w+)\)", lacked))
    assert "poll" in made
    assert made <= set(re.findall(r"case SYS_(\w+):", (FOLDER / "successors.c").read_text()))


@pytest.mark.parametrize("kernel", PAGES)
def test_the_cases_the_storm_and_a_campaign(kernel):
    """Each kernel gets other cases."""
    first = list(PAGES).index(kernel) * EVERY // len(PAGES)
    results = run_suite(*sample(EVERY, first), "-n0", "--storm-runs=200",
                        launcher=[MACHINE, "--kernel", kernel, "sh", "-c",
                                  'getconf PAGESIZE; "$@"', "-"])
    results.check_passed()
    assert results.output.startswith(f"{PAGES[kernel]}\n")


def test_daemons_files_and_triage():
    run_suite("test/daemon/test_connect.py", "test/daemon/test_seed.py",
              "test/files/test_files_recovery.py", "test/triage/test_grouping.py", "-n0", "-k",
              "every_style or deadline or next_start or different_aborts",
              launcher=[MACHINE]).check_passed()


def test_the_demo_in_a_fresh_checkout():
    done = subprocess.run([MACHINE, "--unbuilt", "make", "demo"], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0 and "It forked for each run" not in done.stdout, done.stdout[-4000:]
