"""Runs the `closurex` command, and builds the programs that its tests give it."""

import json
import os
import subprocess
from pathlib import Path

from support import paths
from support.build import compile_program

PROGRAMS = Path(__file__).parent / "programs"


def closurex(*arguments, cwd=None, env=None):
    return subprocess.run([paths.CLOSUREX, *arguments], cwd=cwd, env={**os.environ, **(env or {})},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


def build(name, folder, *flags, reference=False):
    output = folder / (f"{name}-plain" if reference else name)
    return compile_program(PROGRAMS / f"{name}.c", output, "-w", f"-I{paths.INCLUDE}", *flags,
                           reference=reference)


def write_corpus(folder, inputs):
    """Makes `folder`/corpus, with each input in a file named after its text."""
    (folder / "corpus").mkdir(exist_ok=True)
    for text in inputs:
        (folder / "corpus" / text).write_text(text)


def verify(folder, inputs, *arguments, env=None):
    """Verifies `inputs` from `folder`. Returns the JSON report, checked against the status."""
    write_corpus(folder, inputs)
    done = closurex("verify", "--json", "-i", "corpus", "-t", "10000", *arguments,
                    cwd=folder, env=env)
    assert done.stdout, done.stderr
    report = json.loads(done.stdout)
    assert report["result"] == ["same", "different", "inconclusive"][done.returncode]
    return report


def assert_refused(done, *phrases):
    assert (done.returncode, done.stdout) == (2, "")
    for phrase in phrases:
        assert phrase in done.stderr
