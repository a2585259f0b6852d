"""What all tests share: a clean environment, and the closing `N passed, N failed` line."""

import ctypes
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("support")

# A developer's own settings would change what is built and how it runs.
INHERITED_SETTINGS = ("CLOSUREX_", "AFL_USE_", "AFL_LLVM_", "ASAN_OPTIONS", "LSAN_OPTIONS",
                      "MSAN_OPTIONS", "UBSAN_OPTIONS")
ARG_START = 45  # among the fields of /proc/PID/stat that follow the name


@pytest.fixture(autouse=True)
def without_options():
    """A target reads the fuzzer's command line, and would take Python's -c for afl-fuzz's."""
    start = int(Path("/proc/self/stat").read_bytes().rpartition(b")")[2].split()[ARG_START])
    line = Path("/proc/self/cmdline").read_bytes()
    ctypes.memmove(start, line.replace(b"\0-", b"\0_"), len(line))
    yield
    ctypes.memmove(start, line, len(line))


def pytest_addoption(parser):
    parser.addoption("--seed", type=int, default=1, help="seeds input orders and property tests")
    parser.addoption("--sequences", type=int, default=2000, help="size of the state property test")
    parser.addoption("--storm-runs", type=int, default=2000, help="size of each kill storm")
    parser.addoption("--soak-runs", type=int, default=10000, help="size of the soak test")
    parser.addoption("--brief", action="store_true",
                     help="plays each case in few rounds and one setting, for an emulator")
    parser.addoption("--every", type=int, default=16, help="each emulated kernel gets 1 case in N")
    parser.addoption("--disable", action="append", default=[], metavar="NAME",
                     help="a speed-up to switch off in every target, by CLOSUREX_DISABLE")
    parser.addoption("--cgroup", help="a control group in which tests may make one to cap memory")


def pytest_configure(config):
    for name in [name for name in os.environ if name.startswith(INHERITED_SETTINGS)]:
        del os.environ[name]
    # Whether forking is quicker depends on the machine's load. test_modes.py tests that choice.
    os.environ["__CLOSUREX_IN_PLACE"] = "1"
    if names := config.getoption("--disable"):
        os.environ["CLOSUREX_DISABLE"] = ",".join(names)


def pytest_unconfigure(config):
    reporter = config.pluginmanager.get_plugin("terminalreporter")
    if reporter is None or hasattr(config, "workerinput") or not reporter.stats:
        return
    passed, failed, skipped = (sum(len(reporter.stats.get(outcome, ())) for outcome in group)
                               for group in (["passed"], ["failed", "error"],
                                             ["skipped", "xfailed"]))
    reporter.write_line(f"{passed} passed, {failed} failed"
                        + (f", {skipped} skipped" if skipped else ""))
