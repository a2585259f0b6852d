"""The suite notices when restoring, hooks or sealing are broken on purpose, in a copy of the tree.

Some faults give wrong results. Others leave every result right and only lose the speed.
"""

import re
import shutil
import subprocess
from typing import NamedTuple

import pytest

from inner import run_suite
from support import paths

SEALED = "test/state/test_sealed.py::"
STAYS_SEALED = SEALED + "test_plain_calls_stay_sealed[late-file]"


class Fault(NamedTuple):
    source: str
    function: str
    statement: str  # becomes the function's first
    noticed_by: list[str]  # each of these tests must fail


def cases(*names):
    return [f"test/state/test_cases.py::test_case[{name}]" for name in names]


FAULTS = {
    "memory-is-not-restored": Fault(
        "libclosurex/memory/hot.c", "cx_hot_restore", "return CX_OK;", cases("core-globals")),
    "descriptors-stay-open": Fault(
        "libclosurex/descriptors/kind.c", "close_new_ones", "return;", cases("fd-locks")),
    "signals-are-not-restored": Fault(
        "libclosurex/process/signals.c", "restore", "return CX_OK;", cases("proc-signal-handlers")),
    "start-up-leaves-no-coverage": Fault(
        "afl-plugin/runtime/afl/coverage.c", "coverage_replay", "return;", cases("core-globals")),
    "no-run-stays-in-place": Fault(
        "libclosurex/snapshot/run.c", "cx_restore", "return false;",
        [*cases("lib-dlopen", "fd-locks", "lib-plain-chdir"),
         "test/state/test_property.py::test_sequences[0]"]),
    "hooks-are-not-installed": Fault(
        "libclosurex/intercept/sites.c", "cx_sites_hook", "return;",
        ["test/state/test_hooks.py::test_a_call_through_libc_is_not_reported[mmap]"]),
    "hooks-take-no-notes": Fault(
        "libclosurex/policy/router.c", "ask_kinds", "if (!call->reported) return CX_PASSED;",
        cases("heap-mremap", "lib-plain-chdir")),
    "no-run-is-sealed": Fault(
        "libclosurex/policy/sealed.c", "cx_sealed_prepare", "return false;",
        [STAYS_SEALED, "test/daemon/test_seed.py::test_runs_are_sealed_under_a_seed"]),
    "every-other-seal-breaks": Fault(
        "libclosurex/emulate/files.c", "cx_files_serve",
        "if (cx_counters()->restores % 2) return CX_REFUSED;", [STAYS_SEALED]),
    "a-broken-seal-loses-its-files": Fault(
        "libclosurex/emulate/files.c", "cx_files_make_real", "return true;",
        [SEALED + "test_a_broken_seal_leaves_no_trace[file]"]),
}


@pytest.fixture(scope="module")
def tree(tmp_path_factory):
    """The copy keeps the files' times, so that make builds only what a fault changes."""
    return shutil.copytree(paths.ROOT, tmp_path_factory.mktemp("sabotage") / "tree", symlinks=True,
                           ignore=shutil.ignore_patterns(".git", "test-cache", "bench", "mypy"))


def build_and_test(tree, tests):
    subprocess.run(["make", "-s", "WERROR="], cwd=tree, check=True)
    return run_suite(*tests, "--numprocesses=0", "--sequences=400", root=tree)


def with_fault(text, fault):
    changed, count = re.subn(rf"^\w.*\b{fault.function}\([^;{{]*\) {{", rf"\g<0> {fault.statement}",
                             text, flags=re.MULTILINE)
    assert count == 1, f"{fault.source} no longer defines {fault.function}: update FAULTS"
    return changed


def test_without_a_fault_they_all_pass(tree):
    tests = sorted({test for fault in FAULTS.values() for test in fault.noticed_by})
    results = build_and_test(tree, tests)
    results.check_passed()
    assert len(results.named("PASSED")) == len(tests)


@pytest.mark.parametrize("name", FAULTS)
def test_the_suite_notices(name, tree):
    fault = FAULTS[name]
    source = tree / fault.source
    text = source.read_text()
    try:
        source.write_text(with_fault(text, fault))
        results = build_and_test(tree, fault.noticed_by)
    finally:
        source.write_text(text)
    assert f"0 passed, {len(fault.noticed_by)} failed" in results.output, results.output[-8000:]
    assert not results.named("ERROR") and "BuildError" not in results.output, results.output[-8000:]
