"""Random lists of operations for programs/operations, and the comparison of two builds on them."""

from __future__ import annotations

import random
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Callable, Sequence

from support.forkserver import ForkServer, Run
from support.stats import read_stats

from .fates import IN_PLACE, check_fates, has_unexpected_forks

STEP_BYTES = 5
MEMORY_CALLS = {"brk", "madvise", "mmap", "mprotect", "mremap", "munmap"}
# The causes for which an operation may cost a run its process. A run with none must keep it.
CAUSES = {
    "close_from": {"close_range"},
    "create_timer": {"timer_create"},
    "end_at_once": {"exit"},
    "end_by_crash": {"crash"},
    "leave_child": {"child-alive"},
    "limit_memory": {"memory-limit"},
    "lower_limit": {"setrlimit"},
    "protect": MEMORY_CALLS,
    "set_slack": {"prctl"},
}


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
        scope = {"ONLY_MEMORY": "1"} if only_memory else {}
        if start_up_steps and rng.random() < 0.5:
            scope["AT_FORK"] = str(rng.randrange(32))
        return Batch(start_up, [steps(rng, 16) for _ in range(size)], scope)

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

    def check_same_maps(self, plain: Path, runs: list[Run], forked: list[Run]) -> None:
        for index, (run, right) in enumerate(zip(runs, forked, strict=True)):
            assert run.edges() == right.edges(), self.history(plain, runs, index)

    def check_in_place(self, plain: Path, ours: Path, expected: list[Run], folder: Path,
                       env: dict[str, str], launcher: Sequence[str | Path] = ()) -> list[Run]:
        """Plays the batch, and requires right results and a good cause for each new process."""
        runs = self.play(ours, folder, env, launcher)
        self.check_same(plain, runs, expected)
        allowed, stats = self.fates(plain), read_stats(folder)
        # Whether forking is faster depends on the machine's load. Checked runs never ask.
        if "CLOSUREX_CHECK" not in env and has_unexpected_forks(allowed, stats):
            self.check_in_place(plain, ours, expected, folder / "again",
                                env | {"CLOSUREX_CHECK": "1"}, launcher)
        else:
            check_fates(allowed, runs, stats)
        return runs

    def fates(self, plain: Path) -> list[set[str]]:
        """What may become of each run's process."""
        start_up = bytes.fromhex(self.start_up["BEFORE_INPUT"])
        lists = [start_up + steps for steps in self.inputs]
        names = iter(re.findall(r"(\w+)\(", self.describe(plain, b"".join(lists))))
        return [{IN_PLACE}.union(*(CAUSES.get(next(names), ()) for _ in steps[::STEP_BYTES]))
                for steps in lists]

    def describe(self, plain: Path, steps: bytes) -> str:
        return subprocess.check_output([plain, "describe"], input=steps, env=self.scope).decode()

    def history(self, plain: Path, runs: list[Run], index: int) -> str:
        """Names the operations that led up to a run; * marks calls made without libc."""
        lists = {name: bytes.fromhex(steps) for name, steps in self.start_up.items()}
        lists |= {f"run {i}, pid {runs[i].pid}": self.inputs[i]
                  for i in range(max(index - 2, 0), index + 1)}
        return "\n".join([str(self.scope), *(f"{name}: {self.describe(plain, steps)}"
                                             for name, steps in lists.items())])
