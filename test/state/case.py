"""Loads, builds and plays the programs in cases/. docs/testing.md lists their `// key:` lines."""

from __future__ import annotations

import random
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import pytest

from support.build import compile_program
from support.forkserver import PATIENCE, ForkServer, Run

FOLDER = Path(__file__).parent / "cases"
DEFAULTS = {"inputs": "a", "outcomes": "", "args": "", "flags": "", "env": "", "library": "",
            "launcher": "", "rounds": "4", "compare": "outcome stdout coverage", "in-place": "",
            "routes": "", "variants": "", "sanitizers": "none", "history": "",
            "differs": ""}
ROUTES = (b"libc:", b"syscall:", b"assembly:")
UNSUPPORTED = "exit 77"
HANG_SECONDS = 0.05


@dataclass
class Case:
    source: Path
    settings: dict[str, str]

    @staticmethod
    def load(name: str) -> Case:
        source, = FOLDER.glob(f"{name}.c*")
        found = dict(re.findall(r"^// ([a-z-]+): (.*)$", source.read_text(), re.MULTILINE))
        assert found.keys() <= DEFAULTS.keys(), f"{name} has an unknown key"
        return Case(source, DEFAULTS | found)

    def words(self, key: str) -> list[str]:
        return shlex.split(self.settings[key])

    def spellings(self, word: str) -> list[bytes]:
        """The inputs that one word stands for: itself, or itself by each route."""
        text, _, copies = word.partition("*")
        data = text.encode().decode("unicode_escape").encode("latin-1") * int(copies or 1)
        return [route + data for route in ROUTES] if self.settings["routes"] else [data]

    def outcomes(self) -> dict[bytes, str]:
        """Each input, with what the fork server gives for it."""
        words = self.words("inputs")
        stated = self.words("outcomes") or ["exit 0"] * len(words)
        return {data: outcome for word, outcome in zip(words, stated, strict=True)
                for data in self.spellings(word)}

    def in_place_inputs(self) -> list[bytes]:
        words = self.words("inputs" if self.settings["in-place"] == "yes" else "in-place")
        return [data for word in words for data in self.spellings(word)]

    def schedule(self, seed: int) -> list[bytes]:
        order = list(self.outcomes()) * int(self.settings["rounds"])
        random.Random(seed).shuffle(order)
        return order

    def build(self, folder: Path, reference: bool, sanitizer: str = "none") -> Path:
        folder.mkdir(parents=True)
        flags = ["-w", *self.words("flags")]
        if sanitizer != "none":
            flags.append(f"-fsanitize={sanitizer}")
        if kind := self.settings["library"]:
            compile_program(self.source, folder / "libcase.so", "-DLIBRARY", "-shared", "-fPIC",
                            *flags, reference=reference,
                            compiler=None if kind == "instrumented" else "gcc")
            flags += [f"-Wl,-rpath,{folder}", "-ldl"]
            flags += [] if kind == "dlopen" else [f"-L{folder}", "-lcase"]
        return compile_program(self.source, folder / "target", *flags, reference=reference)

    def start(self, binary: Path, folder: Path, env: dict[str, str], reference: bool = False,
              launcher: Sequence[str | Path] = ()) -> ForkServer:
        folder.mkdir(parents=True)
        if self.settings["library"]:
            (folder / "libcase.so").symlink_to(binary.with_name("libcase.so"))
        env = dict(word.split("=", 1) for word in self.words("env")) | env
        return ForkServer(binary, self.words("args"), folder, env, first_iterations=reference,
                          launcher=[*launcher, *self.words("launcher")])

    def play(self, server: ForkServer, order: list[bytes]) -> list[Run]:
        hangs = {data for data, outcome in self.outcomes().items() if outcome == "timeout"}
        return [server.run(data, HANG_SECONDS if data in hangs else PATIENCE) for data in order]

    def observed(self, run: Run) -> dict[str, object]:
        if run.outcome == "timeout":
            return {"outcome": run.outcome}
        seen = {"outcome": run.outcome, "stdout": run.stdout.splitlines(keepends=True),
                "coverage": run.edge_counts()}
        return {key: seen[key] for key in self.words("compare")}

    def check_reference(self, order: list[bytes], runs: list[Run]) -> None:
        """The case must do under the fork server what it says, or comparing proves nothing."""
        first: dict[bytes, Run] = {}
        stated = self.outcomes()
        for data, run in zip(order, runs):
            if run.outcome == UNSUPPORTED != stated[data]:
                pytest.skip(f"{self.source.stem} needs {run.stdout.splitlines()[-1].decode()}")
            assert run.outcome == stated[data], f"bad case: {data[:30]!r} printed {run.stdout!r}"
            if not self.settings["history"]:
                assert self.observed(run) == self.observed(first.setdefault(data, run)), \
                    f"bad case: the fork server itself is unstable on {data[:30]!r}"

    def check_same(self, order: list[bytes], runs: list[Run], expected: list[Run]) -> None:
        for index, (run, right) in enumerate(zip(runs, expected, strict=True)):
            got, wanted = self.observed(run), self.observed(right)
            recent = [data[:30] for data in order[max(index - 3, 0):index + 1]]
            for key in wanted:
                assert got.get(key) == wanted[key], \
                    f"{key} of run {index}, the last of {recent}: {run.outcome}"

    def check_in_place(self, order: list[bytes], runs: list[Run]) -> None:
        """Taking or moving a snapshot makes a process too, so look at the habit, not one run."""
        for data in self.in_place_inputs():
            replaced = [following.pid != run.pid
                        for given, run, following in zip(order[1:], runs[1:], runs[2:])
                        if given == data and run.outcome.startswith("exit")]
            assert sum(replaced) <= len(replaced) / 2, \
                f"right results, but {data[:30]!r} is mostly followed by a new process"


def all_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.c*"))
