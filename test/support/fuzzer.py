"""Runs campaigns under the real afl-fuzz."""

from __future__ import annotations

import os
import subprocess
from pathlib import Path
from typing import Sequence

from .stats import read_stats

# Lets afl-fuzz run on a busy machine that was not set up for fuzzing.
UNTUNED_MACHINE = {"AFL_NO_AFFINITY": "1", "AFL_SKIP_CPUFREQ": "1", "AFL_NO_UI": "1",
                   "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1"}


class Campaign:
    """An afl-fuzz that works in `folder`. As a context manager, it is stopped at the end.

    `target` is what follows `--`. `options` go to afl-fuzz, after a fixed random seed and, unless
    they hold one, a generous -t. `launcher` is a command to run afl-fuzz under, such as strace.
    With `execs` None the campaign runs until it is stopped.
    """

    def __init__(self, folder: Path, target: Sequence[str | Path], *,
                 seeds: Sequence[bytes] = (b"seed",), execs: int | None = 2000,
                 options: Sequence[str | Path] = (), env: dict[str, str] | None = None,
                 launcher: Sequence[str | Path] = ()) -> None:
        corpus, self.out = folder / "in", folder / "out"
        self.instance = self.out / "default"
        self.log_path = folder / "afl-fuzz.log"
        corpus.mkdir(parents=True, exist_ok=True)
        for index, seed in enumerate(seeds):
            (corpus / f"seed-{index}").write_bytes(seed)
        command = [*launcher, "afl-fuzz", "-o", self.out, "-s", "1",
                   *(() if "-i" in options else ("-i", corpus)),
                   *(() if "-t" in options else ("-t", "5000")),
                   *(() if execs is None else ("-E", str(execs))), *options, "--", *target]
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                command, cwd=folder, env={**os.environ, **UNTUNED_MACHINE, **(env or {})},
                stdin=subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True)

    def __enter__(self) -> Campaign:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def wait(self, patience: float = 180) -> int:
        """Waits for afl-fuzz to end by itself, and returns its exit status."""
        try:
            return self.process.wait(patience)
        finally:
            self.stop()

    def stop(self) -> None:
        """Ends afl-fuzz as Ctrl-C would, or by force if it does not answer."""
        self.process.terminate()
        try:
            self.process.wait(20)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def log(self) -> str:
        """All that afl-fuzz printed."""
        return self.log_path.read_text(errors="replace")

    def fuzzer_stats(self) -> dict[str, str]:
        return read_stats(self.instance / "fuzzer_stats")

    def closurex_stats(self) -> dict[str, str]:
        return read_stats(self.instance / "closurex_stats")

    def saved(self, kind: str) -> list[Path]:
        """The inputs in `queue`, `crashes` or `hangs`."""
        return sorted((self.instance / kind).glob("id*"))


def fuzz(folder: Path, target: Sequence[str | Path], **settings) -> Campaign:
    """Runs a Campaign to its end, and fails with afl-fuzz's last words if that gave up."""
    campaign = Campaign(folder, target, **settings)
    status = campaign.wait()
    assert status == 0, f"afl-fuzz ended with {status}:\n{campaign.log()[-2000:]}"
    return campaign
