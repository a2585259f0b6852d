"""Random lists of operations for programs/operations, and the comparison of two builds on them."""

from __future__ import annotations

import random
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from support.forkserver import ForkServer, Run

STEP_BYTES = 5


def random_steps(rng: random.Random, most: int) -> bytes:
    return rng.randbytes(STEP_BYTES * rng.randint(0, most))


def narrow_steps(rng: random.Random) -> Callable[[random.Random, int], bytes]:
    """Draws from a few operations and operands only, so that they meet each other often."""
    operations = [rng.randbytes(2) for _ in range(rng.randint(4, 12))]
    operands = [rng.randbytes(1) for _ in range(rng.randint(2, 6))]
    return lambda rng, most: b"".join(
        rng.choice(operations) + rng.choice(operands) + rng.randbytes(2)
        for _ in range(rng.randint(0, most)))


def observed(run: Run) -> tuple[str, list[bytes], list[int]]:
    return run.outcome, run.stdout.splitlines(), run.edge_counts()


@dataclass
class Batch:
    """One start-up and the inputs that follow it, all drawn from a seed."""

    start_up: dict[str, str]
    inputs: list[bytes]
    scope: dict[str, str]

    @staticmethod
    def draw(seed: str, size: int, start_up_steps: int = 12, narrow: bool = False,
             only_memory: bool = False) -> Batch:
        rng = random.Random(seed)
        steps = narrow_steps(rng) if narrow else random_steps
        start_up = {name: steps(rng, start_up_steps).hex()
                    for name in ("BEFORE_MAIN", "BEFORE_INPUT")}
        return Batch(start_up, [steps(rng, 16) for _ in range(size)],
                     {"ONLY_MEMORY": "1"} if only_memory else {})

    def play(self, binary: Path, folder: Path, env: dict[str, str] | None = None,
             launcher: Sequence[str | Path] = ()) -> list[Run]:
        with ForkServer(binary, [], folder, self.start_up | self.scope | (env or {}),
                        launcher=launcher) as server:
            runs = [server.run(data) for data in self.inputs]
            server.hang_up()
        return runs

    def check_same(self, plain: Path, runs: list[Run], expected: list[Run]) -> None:
        for index, (run, right) in enumerate(zip(runs, expected, strict=True)):
            assert observed(run) == observed(right), self.history(plain, runs, index)

    def history(self, plain: Path, runs: list[Run], index: int) -> str:
        """Names the operations that led up to a run; * marks calls made without libc."""
        lists = {name: bytes.fromhex(steps) for name, steps in self.start_up.items()}
        lists |= {f"run {i}, pid {runs[i].pid}": self.inputs[i]
                  for i in range(max(index - 2, 0), index + 1)}
        return "\n".join(
            f"{name}: " + subprocess.check_output([plain, "describe"], input=steps,
                                                  env=self.scope).decode()
            for name, steps in lists.items())


def starts_in_place(runs: list[Run]) -> bool:
    """Later the runtime may find that forking is faster, which depends on the machine's load."""
    return len({run.pid for run in runs[:30]}) < 15
