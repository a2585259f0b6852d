"""Whether bubblewrap works on this machine."""

import functools
import subprocess

import pytest


@functools.cache
def sandbox_problem() -> str:
    try:
        done = subprocess.run(["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc",
                               "true"], capture_output=True, text=True)
    except OSError as error:
        return str(error)
    return done.stderr if done.returncode else ""


needs_sandbox = pytest.mark.skipif(bool(sandbox_problem()),
                                   reason=f"bubblewrap cannot start: {sandbox_problem()}")
