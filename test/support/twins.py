"""Builds one program twice, with AFL++ and with ClosureX, and compares the two as targets."""

from __future__ import annotations

import os
import re
import subprocess
from pathlib import Path
from typing import Callable, Sequence

from . import paths
from .forkserver import ForkServer, Run

PROGRAMS = paths.TESTS / "builds" / "programs"
MAIN, COUNT = PROGRAMS / "project" / "main.c", PROGRAMS / "project" / "count.c"

# For the program in project/: two ordinary inputs, one that ends in _exit, and a crash.
INPUTS = [b"abc", b"aaaa", b"x", b"abc", b"!", b"aaaa", b"abc", b"x", b"abc"]
OUTCOMES = {b"x": "exit 3", b"!": "signal SIGABRT"}


def run(*command, cwd=None, env=None, stdin="", status=0) -> subprocess.CompletedProcess:
    """Runs a command, which must end with `status` unless that is None."""
    done = subprocess.run([str(word) for word in command], cwd=cwd, input=stdin,
                          env={**os.environ, "AFL_QUIET": "1", **(env or {})},
                          capture_output=True, text=True, errors="replace")
    assert status in (None, done.returncode), f"{command}\n{done.stdout}{done.stderr}"
    return done


def llvm_tool(name: str) -> Path:
    """A program of the LLVM that AFL++ uses."""
    usage = run(paths.AFL_CC, "-h", status=None)
    return Path(re.search(r'binary path "(.*)"', usage.stdout + usage.stderr)[1], name)


def symbols(binary: Path, *options: str) -> list[str]:
    return [line.split()[-1] for line in run("nm", *options, binary).stdout.splitlines()]


def has_runtime(binary: Path) -> bool:
    return "__closurex_boundary" in symbols(binary, "--defined-only")


def script(path: Path, body: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return path


class Compiler:
    """Runs one of the two compilers in a folder of its own, and collects what it prints."""

    def __init__(self, command: str | Path, folder: Path, env: dict[str, str] | None = None):
        folder.mkdir(parents=True)
        self.command, self.folder, self.env, self.printed = command, folder, env, ""

    def __call__(self, *arguments, stdin="") -> None:
        done = run(self.command, *arguments, cwd=self.folder, env=self.env, stdin=stdin)
        self.printed += done.stdout + done.stderr

    def tool(self, *command) -> None:
        run(*command, cwd=self.folder)


def build_twins(folder: Path, recipe: Callable[[Compiler], None], env=None,
                compilers=(paths.AFL_CC, paths.CC)) -> tuple[Path, Path]:
    """`recipe` makes ./program. Returns AFL++'s and ClosureX's."""
    reference = Compiler(compilers[0], folder / "afl", env)
    ours = Compiler(compilers[1], folder / "ours", env)
    recipe(reference)
    recipe(ours)
    assert ours.printed.count("\n") == reference.printed.count("\n"), ours.printed
    return reference.folder / "program", ours.folder / "program"


def serve(binary: Path, inputs: Sequence[bytes], env=None) -> list[Run]:
    with ForkServer(binary, [], binary.parent / "served", env) as server:
        return [server.run(data) for data in inputs]


def assert_in_place(runs: Sequence[Run]) -> None:
    """Every run that exited was followed by one in the same process."""
    pairs = [pair for pair in zip(runs, runs[1:]) if pair[0].outcome.startswith("exit")]
    assert pairs and all(first.pid == second.pid for first, second in pairs)


def assert_same_runs(reference: Path, ours: Path, inputs=INPUTS, env=None,
                     coverage=Run.edge_counts, in_place=True) -> list[Run]:
    """Returns ClosureX's runs, which equal the fork server's in outcome, output and coverage."""
    expected, actual = serve(reference, inputs, env), serve(ours, inputs, env)
    assert any(run.edge_counts() for run in expected)
    assert ([(run.outcome, run.stdout, coverage(run)) for run in actual]
            == [(run.outcome, run.stdout, coverage(run)) for run in expected])
    if in_place:
        assert_in_place(actual)
    return actual


def assert_project_results(runs: Sequence[Run]) -> None:
    """The program in project/ did its work, and counted every call as its first."""
    assert [run.outcome for run in runs] == [OUTCOMES.get(data, "exit 0") for data in INPUTS]
    for data, result in zip(INPUTS, runs):
        assert data in OUTCOMES or b"call 1: %d\n" % data.count(b"a") in result.stdout


def check_project(folder: Path, recipe, env=None, run_env=None, **options) -> Path:
    """Builds the program in project/ by `recipe`, compares the twins and returns ClosureX's."""
    reference, ours = build_twins(folder, recipe, env)
    assert_project_results(assert_same_runs(reference, ours, env=run_env, **options))
    return ours
