"""Compiles test programs, with ClosureX or with plain AFL++ as the reference."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path

from . import paths


class BuildError(Exception):
    """A compiler failed; the message holds its command and output."""


def compiler_for(source: Path, reference: bool = False) -> str | Path:
    """closurex-cc or closurex-c++ by the file's ending; AFL++'s own for the reference."""
    if source.suffix in (".cc", ".cpp"):
        return paths.AFL_CXX if reference else paths.CXX
    return paths.AFL_CC if reference else paths.CC


def compile_program(source: Path, output: Path, *flags: str | Path, reference: bool = False,
                    compiler: str | Path | None = None, env: dict[str, str] | None = None) -> Path:
    """Builds `source` into `output` and returns that. `flags` come last, so they may be -l."""
    command = [compiler or compiler_for(source, reference), "-O1", "-D_GNU_SOURCE",
               source, "-o", output, *flags]
    done = subprocess.run(command, env={**os.environ, "AFL_QUIET": "1", **(env or {})},
                          capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BuildError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return output
