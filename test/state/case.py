"""Loads, builds and plays the programs in cases/. docs/testing.md lists their `// key:` lines."""

from __future__ import annotations

import itertools
import random
import re
import shlex
from dataclasses import dataclass
from pathlib import Path
from typing import Sequence

import pytest

from support.build import CPU, cached_program
from support.forkserver import PATIENCE, ForkServer, Run

from .fates import FORKED, IN_PLACE

FOLDER = Path(__file__).parent / "cases"
DEFAULTS = {"inputs": "a", "outcomes": "'exit 0'", "args": "", "flags": "", "env": "",
            "library": "", "launcher": "", "rounds": "4", "compare": "outcome stdout counts map",
            "routes": "", "variants": "only", "sanitizers": "none", "history": "", "differs": "",
            "needs": "", "cpu": "", "forked-first": "0",
            "settings": "auto auto-checked main late late-checked"}
ROUTES = ("libc", "syscall", "assembly")
CONDITIONS = ("snapshot=auto", "snapshot=main", "snapshot=late", "no-pagemap-scan")
UNSUPPORTED = "exit 77"
HANG_SECONDS = 0.05
BRIEF_ROUNDS = 24


class BadCase(Exception):
    """A case's own lines are wrong."""


@dataclass(frozen=True)
class Build:
    binary: Path
    library: Path | None
    is_reference: bool


@dataclass
class Case:
    source: Path
    settings: dict[str, str]

    @staticmethod
    def load(name: str) -> Case:
        source, = FOLDER.glob(f"{name}.c*")
        return Case.parse(source, source.read_text())

    @staticmethod
    def parse(source: Path, text: str) -> Case:
        found = dict(re.findall(r"^// ([a-z-]+|expect if [^:]+): (.*)$", text, re.MULTILINE))
        case = Case(source, DEFAULTS | found)
        if "expect" not in found:
            raise BadCase(f"{source.name} has no `// expect:` line. It must say for each input "
                          f"`{IN_PLACE}`, `{FORKED}` or the cause in replaced_by")
        known = {*case.words("variants"), *case.words("sanitizers"), *ROUTES, *CONDITIONS}
        for key in found:
            if key.split()[0] == "expect" and known.issuperset(key.split()[2:]):
                case.for_each_input(key)
            elif key not in DEFAULTS:
                raise BadCase(f"{source.name} has the unknown key `{key}`")
        return case

    def make_brief(self) -> None:
        """For an emulator, in which any harness is slow enough to be given warm-up inputs."""
        text = self.source.read_text()
        headers = set(re.findall(r'^#include "(.+)"', text, re.MULTILINE)) - {"case.h"}
        if "milliseconds(" in "".join([text, *((FOLDER / name).read_text() for name in headers)]):
            pytest.skip("it holds a clock to a limit, which an emulator cannot keep")
        rounds = min(int(self.settings["rounds"]), BRIEF_ROUNDS)
        self.settings |= {"settings": "auto", "rounds": str(rounds),
                          "env": f"CLOSUREX_WARM_UP=none {self.settings['env']}"}

    def words(self, key: str) -> list[str]:
        return shlex.split(self.settings[key])

    def spellings(self, word: str) -> list[bytes]:
        """The inputs that one word stands for: itself, or itself by each route."""
        text, _, copies = word.partition("*")
        data = text.encode().decode("unicode_escape").encode("latin-1") * int(copies or 1)
        routes = [f"{route}:".encode() for route in ROUTES] if self.settings["routes"] else [b""]
        return [route + data for route in routes]

    def for_each_input(self, key: str) -> dict[bytes, str]:
        """Reads a line that has a word for each input, or one for all."""
        inputs, stated = self.words("inputs"), self.words(key)
        if len(stated) not in (1, len(inputs)):
            raise BadCase(f"{self.source.name}: `{key}` has {len(stated)} words "
                          f"for {len(inputs)} inputs")
        return {data: value for word, value in zip(inputs, itertools.cycle(stated))
                for data in self.spellings(word)}

    def outcomes(self) -> dict[bytes, str]:
        """Each input, with what the fork server gives for it."""
        return self.for_each_input("outcomes")

    def fates(self, order: list[bytes], conditions: set[str]) -> list[set[str]]:
        """What may become of each run's process. The last `expect` line that applies decides."""
        lines = {key: self.for_each_input(key) for key in self.settings if key.startswith("expect")}
        allowed: list[set[str]] = []
        for index, data in enumerate(order):
            route = data.partition(b":")[0].decode() if self.settings["routes"] else ""
            *_, key = (key for key in lines if {route, *conditions}.issuperset(key.split()[2:]))
            fates = set(lines[key][data].split("|"))
            if index < int(self.settings["forked-first"]):
                fates.add(FORKED)
            allowed.append({FORKED} if {FORKED} in allowed[-1:] else fates)
        return allowed

    def schedule(self, seed: int) -> list[bytes]:
        order = list(self.outcomes()) * int(self.settings["rounds"])
        random.Random(seed).shuffle(order)
        return order

    def reference_schedule(self, order: list[bytes], rounds: int) -> list[bytes]:
        """Forked runs are slow, and without a history a few tell what all the others would give."""
        return order if self.settings["history"] else list(self.outcomes()) * rounds

    def build(self, reference: bool = False, sanitizer: str = "none") -> Build:
        if self.settings["cpu"] not in ("", CPU):
            pytest.skip(f"{self.source.stem} is about {self.settings['cpu']}")
        flags, library = ["-w", *self.words("flags")], None
        if sanitizer != "none":
            flags.append(f"-fsanitize={sanitizer}")
        if kind := self.settings["library"]:
            library = cached_program(self.source, "-DLIBRARY", "-shared", "-fPIC", *flags,
                                     name="libcase.so", reference=reference,
                                     compiler=None if kind == "instrumented" else "gcc")
            flags += [f"-Wl,-rpath,{library.parent}", "-ldl"]
            flags += [] if kind == "dlopen" else [f"-L{library.parent}", "-lcase"]
        binary = cached_program(self.source, *flags, name="target", reference=reference,
                                env={"AFL_LLVM_DENYLIST": str(FOLDER / "uncounted.txt")})
        return Build(binary, library, reference)

    def start(self, build: Build, folder: Path, env: dict[str, str],
              launcher: Sequence[str | Path] = ()) -> ForkServer:
        folder.mkdir(parents=True)
        if build.library:
            (folder / "libcase.so").symlink_to(build.library)
        env = dict(word.split("=", 1) for word in self.words("env")) | env
        forks = build.is_reference or env.get("CLOSUREX_MODE") == "fork"
        return ForkServer(build.binary, self.words("args"), folder, env, first_iterations=forks,
                          launcher=[*launcher, *self.words("launcher")])

    def play(self, server: ForkServer, order: list[bytes]) -> list[Run]:
        hangs = {data for data, outcome in self.outcomes().items() if outcome == "timeout"}
        runs = []
        for data in order:
            runs.append(server.run(data, HANG_SECONDS if data in hangs else PATIENCE))
            assert runs[-1].outcome != "timeout" or data in hangs, f"{data[:30]!r} hung"
        return runs

    def observed(self, run: Run, exact: bool) -> dict[str, object]:
        """Only runs of one binary have the same edge numbers, which `exact` compares."""
        if run.outcome == "timeout":
            return {"outcome": run.outcome}
        seen = {"outcome": run.outcome, "stdout": run.stdout.splitlines(keepends=True),
                **({"map": run.edges()} if exact else {"counts": run.edge_counts()})}
        return {key: seen[key] for key in self.words("compare") if key in seen}

    def check_reference(self, order: list[bytes], runs: list[Run]) -> None:
        """The case must do under the fork server what it says, or comparing proves nothing."""
        first: dict[bytes, Run] = {}
        stated = self.outcomes()
        for data, run in zip(order, runs):
            if run.outcome == UNSUPPORTED != stated[data]:
                pytest.skip(f"{self.source.stem} needs {run.stdout.splitlines()[-1].decode()}")
            assert run.outcome == stated[data], f"bad case: {data[:30]!r} printed {run.stdout!r}"
            if not self.settings["history"]:
                earliest = first.setdefault(data, run)
                assert self.observed(run, True) == self.observed(earliest, True), \
                    f"bad case: the fork server itself is unstable on {data[:30]!r}"

    def check_same(self, order: list[bytes], runs: list[Run], expected: list[Run],
                   exact: bool = False) -> None:
        for index, (run, right) in enumerate(zip(runs, expected, strict=True)):
            got, wanted = self.observed(run, exact), self.observed(right, exact)
            recent = [data[:30] for data in order[max(index - 3, 0):index + 1]]
            for key in wanted:
                assert got.get(key) == wanted[key], \
                    f"{key} of run {index}, the last of {recent}: {run.outcome}"


def all_names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.c*"))
