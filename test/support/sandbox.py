"""Whether bubblewrap works on this machine, and a stand-in for one that works otherwise."""

import functools
import os
import subprocess
from pathlib import Path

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


def fake_bubblewrap(folder: Path, script: str) -> dict[str, str]:
    """An environment in which `bwrap` is a shell script."""
    folder.mkdir()
    (folder / "bwrap").write_text(f"#!/bin/sh\n{script}\n")
    (folder / "bwrap").chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}
