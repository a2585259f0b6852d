"""Targets work on Debian's kernels, which are booted in QEMU."""

import subprocess

import pytest

from inner import run_suite
from sample import SIZES, sample
from support import paths

KERNEL = paths.TESTS / "systems" / "kernel"
VERSIONS = {"bullseye": "5.10.", "bookworm": "6.1.", "trixie": "6.12.", "unstable": ""}
WITH_SWAP = "bookworm"  # which has no PAGEMAP_SCAN


def test_the_machine_has_its_own_kernel_and_reports_failure(tmp_path):
    done = subprocess.run([KERNEL, "bookworm", "sh", "-c", "uname -r; touch made && exit 7"],
                          cwd=tmp_path, stdout=subprocess.PIPE, text=True)
    assert (done.returncode, done.stdout[:4]) == (7, "6.1.")
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("release", VERSIONS)
def test_the_cases_the_storm_and_a_campaign(release, request):
    """Each kernel gets other cases."""
    every = request.config.getoption("--every")
    arguments = [*sample(every, list(VERSIONS).index(release) * every // len(VERSIONS)), *SIZES]
    run_suite(*arguments).check_passed()  # fills the cache, as compiling in the machine is slow
    results = run_suite(*arguments, launcher=[KERNEL, release, "sh", "-c", 'uname -r; "$@"', "-"])
    results.check_passed()
    assert results.output.startswith(VERSIONS[release])


def test_with_swap_in_use():
    """The first command builds the programs that the second needs."""
    run_suite("test/state/test_facilities.py", "-k", "sequences and plain", "-n0").check_passed()
    results = run_suite("test/state/test_swap.py", "-n0", "--cgroup=/sys/fs/cgroup",
                        launcher=[KERNEL, "--swap", WITH_SWAP])
    results.check_passed()
    assert not results.named("SKIPPED")
