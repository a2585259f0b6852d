"""Campaign folders to triage, and running the two commands on them."""

from __future__ import annotations

import json
import os
import random
import subprocess
from pathlib import Path
from typing import Sequence

from support import paths
from support.build import compile_program
from support.fuzzer import fuzz

PROGRAMS = Path(__file__).parent / "programs"
FIVE_BUGS = {"H": ("heap-buffer-overflow", "overflow"),
             "U": ("heap-use-after-free", "use_after_free"),
             "N": ("SEGV", "null_pointer"),
             "R": ("stack-overflow", "value"),
             "A": ("assertion-failure", "failed_assertion")}


def build(name: str, output: Path, *flags: str | Path, **settings) -> Path:
    output.parent.mkdir(parents=True, exist_ok=True)
    return compile_program(PROGRAMS / name, output, *flags, **settings)


def add_crashes(instance: Path, inputs: Sequence[bytes]) -> None:
    """Replaces the instance's crashes."""
    for old in (instance / "crashes").glob("id*"):
        old.unlink()
    for index, data in enumerate(inputs):
        (instance / "crashes" / f"id:{index:06},sig:11").write_bytes(data)


def campaign(folder: Path, target: Sequence[str | Path], crashes: Sequence[bytes],
             **settings) -> Path:
    """The output folder of a very short real campaign, with `crashes` put into it."""
    done = fuzz(folder, target, execs=1, **settings)
    add_crashes(done.instance, crashes)
    return done.out


def crashing_inputs(letters: str, count: int) -> list[bytes]:
    """Different inputs for five_bugs.c, taking the bugs in turn."""
    chance = random.Random(1)
    alphabets = (b"13579", b"02468", b"0123456789")
    return [letters[index % len(letters)].encode()
            + bytes(chance.choices(alphabets[index % 3], k=chance.randint(8, 30)))
            for index in range(count)]


def closurex(*arguments: str | Path, cwd: Path, env: dict[str, str] | None = None):
    return subprocess.run([paths.CLOSUREX, *arguments], cwd=cwd, env={**os.environ, **(env or {})},
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300)


class Triage:
    """Runs `closurex triage --json` from `cwd`, by default the folder above `out`."""

    def __init__(self, out: Path, *options: str | Path, status: int = 0, cwd: Path | None = None,
                 env: dict[str, str] | None = None) -> None:
        self.folder = out.parent / "bundles"
        done = closurex("triage", out, "--json", "-o", self.folder, *options,
                        cwd=cwd or out.parent, env=env)
        assert done.returncode == status, done.stderr + done.stdout[-2000:]
        self.stderr, self.summary = done.stderr, json.loads(done.stdout)
        self.bugs, self.crashes = self.summary["bugs"], self.summary["crashes"]

    def bundles(self) -> list[Path]:
        return sorted(self.folder.glob("[!.]*"))

    def only_bundle(self) -> Path:
        (bundle,) = self.bundles()
        return bundle


def manifest_of(bundle: Path) -> dict:
    return json.loads((bundle / "manifest.json").read_text())


def contents(folder: Path) -> dict[Path, tuple[bytes, int]]:
    return {path: (path.read_bytes(), path.stat().st_mtime_ns)
            for path in folder.rglob("*") if path.is_file()}
