"""Runs a part of the suite as a process of its own, and reads how each test ended."""

from __future__ import annotations

import os
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

from support import paths


@dataclass
class Results:
    output: str

    def named(self, word: str) -> list[str]:
        """The summary's lines for PASSED, FAILED, ERROR or SKIPPED, without that word."""
        lines = (line.partition(" ") for line in self.output.splitlines())
        return [rest for first, _, rest in lines if first == word]

    def check_passed(self) -> None:
        passed = self.named("PASSED")
        assert passed and not self.named("FAILED") + self.named("ERROR"), self.output[-8000:]
        assert f"{len(passed)} passed, 0 failed" in self.output, self.output[-8000:]


def run_suite(*arguments: str | Path, launcher: Sequence[str | Path] = (),
              env: dict[str, str] | None = None, root: Path = paths.ROOT) -> Results:
    outer = {name: value for name, value in os.environ.items() if not name.startswith("PYTEST_")}
    return Results(subprocess.run(
        [*launcher, "test/run", "-rpsfE", "--show-capture=no", *arguments], cwd=root,
        env=outer | (env or {}), stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
        errors="replace").stdout)
