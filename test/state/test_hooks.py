"""Common calls through libc are handled inside the runner, with no report to the keeper."""

import re
from pathlib import Path

import pytest

from support.forkserver import ForkServer
from support.switches import needs_on

CALLS = 500


def waits_in_a_run(binary, args, call, folder):
    """A runner sleeps once for each report, and the kernel counts that."""
    def waits():
        run = server.run(call.encode())
        assert run.outcome == "exit 0"
        status = Path(f"/proc/{run.pid}/status").read_text()
        return int(re.search(r"^voluntary_ctxt_switches:\s*(\d+)", status, re.MULTILINE)[1])

    with ForkServer(binary, args, folder, {"CLOSUREX_CHECK": "1"}) as server:
        before = waits()
        return waits() - before


@needs_on("hooks")
@pytest.mark.parametrize("call", ["mmap", "umask", "alarm", "dup2"])
def test_a_call_through_libc_is_not_reported(call, program, tmp_path):
    binary = program("common-calls")
    for before in "nothing", "thread", "child":
        assert waits_in_a_run(binary, [before], call, tmp_path / before) < CALLS / 10, before
    assert waits_in_a_run(binary, ["assembly"], call, tmp_path / "assembly") > CALLS / 10
