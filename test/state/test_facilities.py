"""With any facility of the kernel missing or blocked, the results stay the fork server's."""

import errno
import re
import subprocess

import pytest

from support import paths
from support.forkserver import ForkServer
from support.stats import read_stats
from support.switches import needs_on

from .case import Case
from .letters import check_letters
from .sequences import Batch
from .trial import Trial

# Without these no program starts, or AFL++'s own fork server does not work.
ESSENTIAL = {"brk", "clone", "close", "execve", "exit", "exit_group", "fstat", "futex", "mmap",
             "mprotect", "munmap", "newfstatat", "openat", "pread64", "read", "shmat", "wait4",
             "write"}
PAGEMAP_SCAN = "ioctl:1=0xc0606610"
USER_DISPATCH = "prctl:0=59"
# Facilities that hide behind an argument.
COMMANDS = {
    "PAGEMAP_SCAN": PAGEMAP_SCAN,
    "PR_SET_SYSCALL_USER_DISPATCH": USER_DISPATCH,
    "PR_SET_PDEATHSIG": "prctl:0=1",
    "PR_SET_CHILD_SUBREAPER": "prctl:0=36",
    "PR_SET_NO_NEW_PRIVS": "prctl:0=38",
    "PR_GET_TID_ADDRESS": "prctl:0=40",
    "SECCOMP_IOCTL_NOTIF_RECV": "ioctl:1=0xc0502100",
    "SECCOMP_IOCTL_NOTIF_SEND": "ioctl:1=0xc0182101",
    "SECCOMP_IOCTL_NOTIF_SET_FLAGS": "ioctl:1=0x40082104",
}
LATE = {"CLOSUREX_SNAPSHOT": "late"}


def calls_of_the_runtime():
    sources = [*paths.ROOT.glob("libclosurex/**/*.c"),
               *paths.ROOT.glob("afl-plugin/runtime/**/*.c")]
    return {name for source in sources for name in re.findall(r"cx_sys\((\w+)", source.read_text())}


RULES = {name: name for name in sorted(calls_of_the_runtime() - ESSENTIAL)} | COMMANDS


def test_the_calls_are_found_in_the_sources():
    assert {"seccomp", "memfd_create", "close_range", "getrusage"} <= RULES.keys()


@pytest.mark.parametrize("error", ["ENOSYS", "EPERM"])
@pytest.mark.parametrize("facility", RULES)
def test_works_or_falls_back_aloud(facility, error, program, deny, seed, tmp_path):
    launcher = deny(getattr(errno, error), RULES[facility])
    plain, ours = (program("operations", "-lm", reference=kind) for kind in (True, False))
    batch = Batch.draw(f"{seed}/{facility}/{error}", 30, start_up_steps=0)
    expected = batch.play(plain, tmp_path / "fork", launcher=launcher)
    runs = batch.play(ours, tmp_path / "ours", LATE if error == "EPERM" else {}, launcher)
    batch.check_same(plain, runs, expected)
    if len({run.pid for run in runs}) == len(runs):
        assert "closurex: " in (tmp_path / "ours" / ".stderr").read_text() \
            or read_stats(tmp_path / "ours")["replaced_by"]


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]], ids=["plain", "asan"])
def test_sequences_stay_in_place_without_pagemap_scan(flags, program, deny, seed, tmp_path):
    plain, ours = (program("operations", "-lm", *flags, reference=kind) for kind in (True, False))
    batch = Batch.draw(f"{seed}/old kernel", 60, start_up_steps=0)
    expected = batch.play(plain, tmp_path / "fork")
    launcher = deny(errno.ENOTTY, PAGEMAP_SCAN)
    if not flags:
        batch.check_in_place(plain, ours, expected, tmp_path / "ours", {}, launcher)
        return
    # Where ASan's shadow was written is then a guess, and a wrong one costs a process.
    for check in "0", "1":
        runs = batch.play(ours, tmp_path / check, {"CLOSUREX_CHECK": check}, launcher)
        batch.check_same(plain, runs, expected)
    assert int(read_stats(tmp_path / "1")["runs_in_place"]) > len(runs) * 2 / 3


@pytest.mark.parametrize("name", ["core-sparse-bss", "heap-huge-pages", "heap-sparse-discarded",
                                  "san-address-detects", "san-address-large-blocks", "san-leak",
                                  "san-memory"])
def test_case_without_pagemap_scan(name, deny, seed, tmp_path):
    trial = Trial(Case.load(name), seed, tmp_path)
    trial.conditions.add("no-pagemap-scan")
    trial.campaign("auto", deny(errno.ENOTTY, PAGEMAP_SCAN))
    assert not trial.failures


@needs_on("late-snapshot")
@pytest.mark.parametrize("name", ["start-signals", "start-files-open", "start-fault-handled",
                                  "start-crash", "proc-32-bit-call", "thread-kept-from-start-up"])
def test_without_user_dispatch_a_tracer_finds_the_same_place(name, deny, seed, tmp_path):
    case = Case.load(name)
    for variant in case.words("variants")[:2]:
        trial = Trial(case, seed, tmp_path / variant, variant)
        usual = trial.campaign("late")
        traced = trial.campaign("late-checked", deny(errno.EINVAL, USER_DISPATCH))
        assert not trial.failures
        for key in "snapshot", "snapshot_reason", "threads_kept":
            assert traced.get(key) == usual.get(key)


@needs_on("late-snapshot")
def test_without_dispatch_or_ptrace_the_snapshot_stays_at_main(program, deny, tmp_path):
    launcher = deny(errno.EPERM, USER_DISPATCH, "ptrace")
    with ForkServer(program("letters"), [], tmp_path, LATE, launcher=launcher) as server:
        assert len(set(check_letters(server, b"0k2l" * 10))) < 5
        stats = server.final_stats()
    assert (stats["mode"], stats["snapshot"]) == ("in-place", "main")
    assert "allow ptrace" in stats["snapshot_reason"]


def test_under_a_listener_the_cure_names_wsl(program, tmp_path):
    """WSL2's mirrored networking has one, and the kernel allows no second."""
    launcher = [program("listening", "-lseccomp", compiler="gcc")]
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        check_letters(server, b"0k2la3")
        assert re.search(r"\(errno 16\)\. .* already has a listener.* WSL2", server.stderr())
        assert "5.10" not in server.stderr()


@pytest.mark.parametrize("error, cure", [
    ("ENOSYS", "use Linux 5.10"), ("EMFILE", "raise ulimit -n"),
    ("EPERM", "allow it in the container's seccomp profile")])
def test_the_cure_fits_the_error(error, cure, program, deny, tmp_path):
    launcher = deny(getattr(errno, error), "memfd_create")
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        check_letters(server, b"0k")
        assert re.search(f"memfd_create: .*To run in place, {cure}", server.stderr())


def test_without_proc_it_falls_back_aloud(program, tmp_path):
    launcher = ["unshare", "--map-root-user", "--mount",
                "sh", "-c", 'mount -t tmpfs none /proc && exec "$0"']
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not allow a private mount namespace")
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        check_letters(server, b"0k2la3")
        assert "/proc" in server.stderr()
