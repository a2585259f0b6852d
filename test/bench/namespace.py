"""Puts a campaign in a pid namespace of its own, as a container does."""

from __future__ import annotations

import os
import shutil
import subprocess
from functools import cache

# The shell is process 1, and reaps orphans.
INIT = ("sh", "-c", '"$@"; exit', "sh")


@cache
def launcher() -> tuple[str, ...]:
    """The words to put before a command; none if this user may make no such namespace.

    Root stays out of a user namespace, where a program could not change its user.
    """
    rights = ("--map-current-user",) if os.geteuid() else ()
    words = ("unshare", *rights, "--pid", "--mount-proc", "--kill-child", *INIT)
    if not shutil.which("unshare"):
        return ()
    return () if subprocess.run([*words, "true"], capture_output=True).returncode else words
