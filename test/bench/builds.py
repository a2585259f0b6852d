"""Gets targets from the build cache, which builder/build keeps up to date."""

from __future__ import annotations

import os
import shlex
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Optional

from bench.errors import BenchError

HERE = Path(__file__).resolve().parent


def clean_environment() -> dict[str, str]:
    """The caller's environment without settings that would change what is built or measured."""
    ours = ("AFL_", "__AFL", "CLOSUREX_", "ASAN_", "LSAN_", "MAKE", "MFLAGS")
    return {
        name: value
        for name, value in os.environ.items()
        if name == "AFL_PATH" or not name.startswith(ours)
    }


def default_cache() -> Path:
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("BENCH_CACHE") or base / "closurex-bench").resolve()


@dataclass(frozen=True)
class Target:
    """A built program, with its arguments and seeds."""

    folder: Path

    @property
    def program(self) -> str:
        return str(self.folder / "target")

    @property
    def command(self) -> list[str]:
        return [self.program, *shlex.split((self.folder / "args").read_text())]

    @property
    def seeds(self) -> Path:
        return self.folder / "seeds"

    @property
    def source(self) -> str:
        """The Debian source package and its version; empty for a program of our own."""
        version = self.folder / "version"
        return version.read_text().strip() if version.exists() else ""


@dataclass
class Builder:
    cache: Path
    compile_when: str
    # The built tree that makes the kinds named baseline.
    baseline: Optional[Path] = None
    done: set[Path] = field(default_factory=set)

    def target(self, kind: str, name: str) -> Target:
        folder = self.cache / kind / name
        if folder not in self.done:
            if kind.startswith("persistent"):
                self.target(kind.replace("persistent", "afl"), name)
            settings = {"BENCH_CACHE": str(self.cache), "COMPILE": self.compile_when}
            settings["BENCH_BASELINE"] = str(self.baseline or "")
            command = [str(HERE / "builder" / "build"), kind, name]
            if subprocess.run(command, env=clean_environment() | settings).returncode:
                raise BenchError(f"cannot build {kind}/{name}; the reason is above")
            self.done.add(folder)
        return Target(folder)


def build_replay_mutator(folder: Path) -> Path:
    library = folder / "replay.so"
    source = HERE / "programs" / "replay.c"
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", "-o", str(library), str(source)], check=True)
    return library
