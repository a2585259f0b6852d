"""Counts the edges that a campaign has reached, with one build as the judge of all."""

from __future__ import annotations

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import namespace
from bench.builds import clean_environment
from bench.errors import BenchError


def reached(judge: list[str], queue: Path) -> int:
    """How many edges of `judge` the inputs in `queue` reach together."""
    with TemporaryDirectory(prefix="bench-") as work:
        found = Path(work, "edges")
        options = ["-q", "-C", "-e", "-t", "1000", "-i", str(queue), "-o", str(found)]
        subprocess.run(
            [*namespace.launcher(), "afl-showmap", *options, "--", *judge],
            cwd=work,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
        )
        count = len(found.read_bytes().splitlines()) if found.exists() else 0
    if not count:
        raise BenchError(f"afl-showmap finds no coverage in {judge[0]}")
    return count
