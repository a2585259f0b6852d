"""Scripted campaigns: the real afl-fuzz, made to try known inputs, and what came of them."""

from __future__ import annotations

import functools
import os
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import pytest

from support import paths
from support.build import cached_program
from support.fuzzer import UNTUNED_MACHINE, Campaign

PROGRAMS = Path(__file__).parent / "programs"
STATS = "out/default/closurex_stats"
HANG_LIMIT = ("-t", "1000")  # at or above AFL_HANG_TMOUT, so that a hang is not run twice


@functools.cache
def afl_version() -> tuple[int, int]:
    banner = subprocess.run(["afl-fuzz", "-h"], capture_output=True, text=True).stdout
    major, minor = re.search(r"afl-fuzz\+\+(\d+)\.(\d+)", banner).groups()
    return int(major), int(minor)


def afl_file(name: str) -> Path:
    """A file that AFL++ installs beside its runtime."""
    tools = Path(shutil.which(paths.AFL_CC)).resolve().parent
    for folder in (Path(os.environ.get("AFL_PATH", tools)), tools, tools.parent / "lib/afl"):
        if (folder / name).exists():
            return folder / name
    pytest.skip(f"this AFL++ has no {name}")


def run_tool(folder: Path, *command: str | Path, env: dict[str, str] | None = None,
             stdin: bytes = b"") -> subprocess.CompletedProcess[bytes]:
    return subprocess.run(command, cwd=folder, input=stdin, capture_output=True, timeout=180,
                          env={**os.environ, **UNTUNED_MACHINE, "AFL_ALLOW_TMP": "1",
                               **(env or {})})


class Builder:
    """Builds the files of programs/, each variant once."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.built = folder, {}

    def __call__(self, name: str, *flags: str | Path, reference: bool = False,
                 compiler: str | None = None, **env: str) -> Path:
        key = (name, flags, reference, compiler, *env.items())
        if key not in self.built:
            output = self.folder / f"{len(self.built)}-{Path(name).stem}"
            shared = cached_program(PROGRAMS / name, "-O0", *flags, env=env, reference=reference,
                                    compiler=compiler)
            self.built[key] = Path(shutil.copy(shared, output))
        return self.built[key]

    def library(self, name: str, *flags: str, **settings) -> Path:
        return self(name, "-shared", "-fPIC", *flags, **settings)

    def plain_library(self, name: str) -> Path:
        return self.library(name, reference=True, AFL_NOOPT="1")

    @functools.cached_property
    def script_mutator(self) -> Path:
        """An unknown mutator may deliver inputs itself, so it turns shared-memory input off.

        This one does not. Under the name of ClosureX's own, the input takes its usual route.
        """
        return Path(shutil.copy(self.plain_library("script-mutator.c"),
                                self.folder / "libclosurex-mutator.so"))


@dataclass(frozen=True)
class Findings:
    """The inputs that afl-fuzz saved, as text; the seed is left out."""
    queue: frozenset[str] = frozenset()
    crashes: frozenset[str] = frozenset()
    hangs: frozenset[str] = frozenset()


def found(queue: str = "", crashes: str = "", hangs: str = "") -> Findings:
    return Findings(*(frozenset(words.split()) for words in (queue, crashes, hangs)))


class Scripted(Campaign):
    """A campaign that tries the words of `script` in order, on a target that keeps a journal.

    It lasts until the script is done and the file `until` exists.
    """

    def __init__(self, build: Builder, folder: Path, target: Sequence[str | Path], script: str, *,
                 seed: str = "seed", until: str = ".", options: Sequence[str | Path] = (),
                 env: dict[str, str] | None = None) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self.script, self.seed, self.journal_path = script.split(), seed, folder / "journal"
        self.journal_path.write_text("")
        (folder / "script").write_text("".join(word + "\n" for word in self.script))
        super().__init__(folder, target, seeds=[seed.encode()], execs=None, options=options, env={
            "AFL_CUSTOM_MUTATOR_LIBRARY": str(build.script_mutator),
            "AFL_CUSTOM_MUTATOR_ONLY": "1", "AFL_DISABLE_TRIM": "1", "UNTIL": until,
            "SCRIPT": str(folder / "script"), "JOURNAL": str(self.journal_path), **(env or {})})

    def finish(self) -> Scripted:
        assert self.wait(60) == 0, self.log()[-800:]
        return self

    def notes(self, kind: str) -> list[tuple[int, str]]:
        """The pid and the text of each of the journal's lines of one kind."""
        lines = (line.split(" ", 2) for line in self.journal_path.read_text().splitlines())
        return [(int(pid), text) for name, pid, text in lines if name == kind]

    def findings(self) -> Findings:
        return Findings(*(frozenset(path.read_text() for path in self.saved(kind)) - {self.seed}
                          for kind in ("queue", "crashes", "hangs")))

    def check_runs(self, expected: Sequence[str] | None = None) -> None:
        """The target saw the script, in order and from fresh state, and nothing unknown."""
        expected = expected or self.script
        seen = [text for _, text in self.notes("run")]
        assert self.notes("stale") == []
        assert set(seen) == {self.seed, *expected}
        remaining = iter(seen)
        assert all(word in remaining for word in expected), seen
        assert self.fuzzer_stats()["stability"] == "100.00%"

    def in_place(self) -> bool:
        """Whether most runs shared their process with another."""
        pids = [pid for pid, _ in self.notes("run")]
        return len(set(pids)) < len(pids) / 2
