"""Under resource limits the target works or falls back, and a greedy run loses only itself."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from support.forkserver import ForkServer
from support.processes import wait_for

from .letters import check_letters

MEGABYTE = 1 << 20
MIXED = b"012k3l4a5r6h7" * 2
LIMITS = ["--fsize=512", "--fsize=65536", "--nofile=200", "--nofile=210", "--nofile=1024",
          "--nofile=1026", "--nofile=256:4096", f"--as={24 * MEGABYTE}", f"--as={40 * MEGABYTE}",
          f"--as={200 * MEGABYTE}", f"--data={8 * MEGABYTE}", "--stack=131072", "--stack=unlimited",
          "--cpu=1", "--sigpending=0", "--memlock=0"]


@pytest.mark.parametrize("limit", LIMITS)
def test_works_or_falls_back(limit, program, tmp_path):
    with ForkServer(program("letters"), [], tmp_path, launcher=["prlimit", limit]) as server:
        check_letters(server, MIXED)


@pytest.mark.parametrize("size", [0, 2 * MEGABYTE])
@pytest.mark.parametrize("args", [[], ["@@"]], ids=["stdin", "file"])
def test_a_file_size_limit_does_not_cut_the_input(size, args, program, tmp_path):
    launcher = ["prlimit", f"--fsize={size}"]
    with ForkServer(program("input-size"), args, tmp_path, launcher=launcher) as server:
        for thousands in (0, 1, 200, 3, 100):
            assert server.run(b"x" * 1000 * thousands).outcome == f"exit {thousands}"


@pytest.mark.parametrize("letter, launcher", [(b"b", ["prlimit", "--cpu=1"]), (b"c", [])],
                         ids=["inherited", "set-by-the-run"])
def test_a_cpu_limit_does_not_count_earlier_runs(letter, launcher, program, tmp_path):
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        check_letters(server, b"b" * 22 + letter * 2)  # 50 ms each


@pytest.mark.parametrize("processes", [2, 3, 4, 8])
def test_works_or_falls_back_with_few_processes(processes, program):
    if os.geteuid() != 0:
        pytest.skip("only root can become a user whose processes are all the test's")
    user = 61000 + os.getpid() % 4000  # no account has such a number
    launcher = ["setpriv", f"--reuid={user}", "--inh-caps=+ipc_owner",
                "--ambient-caps=+ipc_owner", "prlimit", f"--nproc={processes}"]
    if subprocess.run([*launcher, "true"], capture_output=True).returncode:
        pytest.skip("cannot become another user who may attach the fuzzer's shared memory")
    with tempfile.TemporaryDirectory() as name:
        os.chown(name, user, -1)
        target = Path(shutil.copy(program("letters"), name))
        with ForkServer(target, [], Path(name), launcher=launcher) as server:
            check_letters(server, MIXED)


def test_a_run_that_exhausts_its_address_space_loses_only_itself(program, tmp_path):
    launcher = ["prlimit", f"--as={150 * MEGABYTE}"]
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        for _ in range(2):
            check_letters(server, b"012")
            assert server.run(b"e").outcome == "signal SIGSEGV"
        assert len(set(check_letters(server, b"0" * 20))) < 5


@pytest.fixture
def memory_cgroup(request):
    """A new control group of 100 MiB, as the file to write a pid to."""
    parent = request.config.getoption("--cgroup")
    if not parent:
        pytest.skip("needs --cgroup=FOLDER, a version 2 control group that may get children")
    group = Path(parent) / f"closurex-test-{os.getpid()}"
    group.mkdir()
    try:
        (group / "memory.max").write_text(str(100 * MEGABYTE))
        (group / "memory.swap.max").write_text("0")
        yield group / "cgroup.procs"
        wait_for(lambda: not (group / "cgroup.procs").read_text(), "the group to empty")
    finally:
        group.rmdir()


def test_a_run_that_exhausts_memory_loses_only_itself(memory_cgroup, program, tmp_path):
    launcher = ["sh", "-c", 'echo $$ >"$0" && exec "$@"', memory_cgroup]
    with ForkServer(program("letters"), [], tmp_path, launcher=launcher) as server:
        for _ in range(2):
            check_letters(server, b"012")
            assert server.run(b"e").outcome == "signal SIGKILL"
        assert len(set(check_letters(server, b"0" * 20))) < 5
