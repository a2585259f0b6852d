"""Memory, mappings, threads and descriptors stay flat over runs that leak them, crash and hang.

For the long run and its table: test/run test/state/test_soak.py --soak-runs 10000000 -n0 -s
"""

import os
import random
import re
import shutil
import time
from dataclasses import astuple, dataclass
from pathlib import Path

import pytest

from support.forkserver import ForkServer
from support.processes import running

from .letters import check_letters

SLICES = 10
RUNS_PER_ACCIDENT = 1000


@dataclass
class Holdings:
    """What all of the target's processes hold together."""

    processes: int = 0
    threads: int = 0
    kilobytes: int = 0
    mappings: int = 0
    descriptors: int = 0


def holdings(target):
    total = Holdings()
    for folder in (Path(f"/proc/{pid}") for pid in running(target)):
        status = (folder / "status").read_text()
        total.processes += 1
        total.threads += len(os.listdir(folder / "task"))
        total.kilobytes += sum(map(int, re.findall(r"(?:RssAnon|RssShmem|VmPTE):\s*(\d+)", status)))
        total.mappings += len((folder / "maps").read_text().splitlines())
        total.descriptors += len(os.listdir(folder / "fd"))
    return total


def holdings_during_a_run(server, target):
    """Measured in a run that waits, so that the runner is there and is not halfway restored."""
    pid = server.begin(b"p")
    total = holdings(target)
    server.finish(pid, 0)
    return total


def draw_letters(rng, count):
    """Accidents end a runner, so the second half has none: there leaks could pile up."""
    accidents = [rng.choice(b"aaaaaaaaah") for _ in range(count // RUNS_PER_ACCIDENT + 1)]
    letters = rng.choices(b"llllk0", k=count - len(accidents))
    for accident in accidents:
        letters.insert(rng.randrange(count // 2), accident)
    return letters


@pytest.mark.parametrize("env", [{}, {"THREADS": "1"}], ids=["alone", "threads"])
def test_nothing_piles_up(env, program, seed, request, tmp_path):
    target = Path(shutil.copy(program("letters"), tmp_path))
    rng, count = random.Random(seed), request.config.getoption("--soak-runs") // SLICES
    slices = []
    print("\n      runs  processes    threads        KiB   mappings        fds     runs/s")
    with ForkServer(target, [], tmp_path / "out", {"CLOSUREX_MODE": "strict", **env}) as server:
        for number in range(1, SLICES + 1):
            letters, started = draw_letters(rng, count), time.monotonic()
            pids = check_letters(server, letters)
            speed = count / (time.monotonic() - started)
            slices.append(holdings_during_a_run(server, target))
            print(*(f"{value:10.0f}" for value in (number * count, *astuple(slices[-1]), speed)))
            assert len(set(pids)) < count / 20, "runs did not stay in place"
    first = slices[0]
    assert first.threads == first.processes + (3 if env else 0)
    for later in slices[1:]:
        assert later.processes <= first.processes
        assert later.threads <= first.threads
        assert later.kilobytes < first.kilobytes + 1024
        assert later.mappings <= first.mappings + 4
        assert later.descriptors <= first.descriptors + 2
