"""Targets work on aarch64, in Debian for arm64 under QEMU's emulator."""

import re
import subprocess

import pytest

from inner import run_suite
from sample import SIZES, sample
from support import paths

MACHINE = paths.TESTS / "systems" / "arm64"
FOLDER = paths.ROOT / "libclosurex" / "arch" / "aarch64"
NEWEST = ["--cpu", "max,pauth-impdef=on,sve-max-vq=2", "--libc", "trixie"]
# The options for each, and what it says of its pages, its kernel and its glibc.
MACHINES = {
    "4k": ([], "4096 6.12 2.36"),
    "16k": (["--kernel", "arm64-16k"], "16384 6.12 2.36"),
    "64k": (["--kernel", "arm64-64k"], "65536 6.12 2.36"),
    "39-bit": (["--kernel", "arm64-39bit", "--cpu", "cortex-a72"], "4096 6.12 2.36"),
    "older-kernel": (["--release", "bookworm"], "4096 6.1 2.36"),
    "newest-cpu": (NEWEST, "4096 6.12 2.41")}
DESCRIBE = ("echo $(getconf PAGESIZE; uname -r | cut -d. -f-2; "
            "getconf GNU_LIBC_VERSION | cut -d' ' -f2)")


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


@pytest.mark.parametrize("machine", MACHINES)
def test_the_cases_the_storm_and_a_campaign(machine, request):
    """Each machine gets other cases."""
    every, (options, description) = request.config.getoption("--every"), MACHINES[machine]
    first = list(MACHINES).index(machine) * every // len(MACHINES)
    results = run_suite(*sample(every, first), *SIZES,
                        launcher=[MACHINE, *options, "sh", "-c", f'{DESCRIBE}; "$@"', "-"])
    results.check_passed()
    assert results.output.startswith(f"{description}\n")


def test_start_up_reads_clocks_through_an_older_vdso():
    run_suite("test/state/test_start_values.py", "-n0", "-k", "time_limit or second",
              launcher=[MACHINE, "--release", "bookworm"]).check_passed()


def test_cancellable_calls_are_hooked_in_a_newer_glibc():
    run_suite("test/state/test_cases.py", "-n0", "-k", "proc-atfork-random",
              launcher=[MACHINE, *NEWEST]).check_passed()


@pytest.mark.parametrize("machine", ["16k", "newest-cpu"])
def test_daemons_files_and_triage(machine):
    run_suite("test/daemon/test_connect.py", "test/daemon/test_seed.py",
              "test/files/test_files_recovery.py", "test/triage/test_grouping.py", "-n0", "-k",
              "every_style or deadline or next_start or different_aborts or signed",
              launcher=[MACHINE, *MACHINES[machine][0]]).check_passed()


def test_the_demo_in_a_fresh_checkout():
    done = subprocess.run([MACHINE, "--unbuilt", "make", "demo"], stdout=subprocess.PIPE,
                          stderr=subprocess.STDOUT, text=True)
    assert done.returncode == 0 and "It forked for each run" not in done.stdout, done.stdout[-4000:]
