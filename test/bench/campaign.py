"""Runs one timed afl-fuzz campaign, pinned to its cores, and reads its figures."""

from __future__ import annotations

import os
import re
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Iterator, Optional

from bench import edges, memory, namespace
from bench.builds import clean_environment
from bench.errors import BenchError
from bench.results import Sample
from support.paths import CLOSUREX
from support.stats import read_stats

SETTINGS = {
    "AFL_NO_UI": "1",
    "AFL_NO_AFFINITY": "1",
    "AFL_SKIP_CPUFREQ": "1",
    "AFL_I_DONT_CARE_ABOUT_MISSING_CRASHES": "1",
    # By default a new hang is run again for a whole second, which would swamp a short campaign.
    "AFL_HANG_TMOUT": "20",
}
POLL_SECONDS = 0.02
PATIENCE_SECONDS = 120


@dataclass(frozen=True)
class Campaign:
    command: list[str]
    seeds: Path
    options: list[str] = field(default_factory=list)
    settings: dict[str, str] = field(default_factory=dict)
    instances: int = 1
    measure_memory: bool = False
    # A command that starts afl-fuzz, and the descriptors that afl-fuzz inherits.
    launcher: tuple[str, ...] = ()
    descriptors: tuple[int, ...] = ()
    # Whether `closurex fuzz` starts the instances, each in its sandbox.
    sandboxed: bool = False
    in_namespace: bool = True
    # The command that afterwards counts the edges of the queue, if any.
    judge: Optional[list[str]] = None


@dataclass(frozen=True)
class Reading:
    """fuzzer_stats, and when afl-fuzz wrote it."""

    stats: dict[str, str]
    seconds: float


def speed_between(first: Reading, last: Reading) -> float:
    runs = int(last.stats["execs_done"]) - int(first.stats["execs_done"])
    if runs <= 0 or last.seconds <= first.seconds:
        raise BenchError("no run was timed; raise --seconds")
    return runs / (last.seconds - first.seconds)


@dataclass
class Instance:
    """One afl-fuzz, and the process that is it or has started it."""

    process: subprocess.Popen[bytes]
    folder: Path
    name: str = "default"

    @property
    def output(self) -> Path:
        return self.folder / "out" / self.name

    def read(self) -> Optional[Reading]:
        """None while the file is missing or being written."""
        path = self.output / "fuzzer_stats"
        with suppress(FileNotFoundError):
            written = path.stat().st_mtime
            stats = read_stats(path)
            if "command_line" in stats and path.stat().st_mtime == written:
                return Reading(stats, written)
        return None

    def await_start(self) -> Reading:
        """afl-fuzz first writes its figures when the target is up and the seeds are calibrated."""
        deadline = time.monotonic() + PATIENCE_SECONDS
        while self.process.poll() is None and time.monotonic() < deadline:
            if reading := self.read():
                return reading
            time.sleep(POLL_SECONDS)
        raise BenchError(self.complaint())

    def await_end(self, seconds: int) -> Reading:
        with suppress(subprocess.TimeoutExpired):
            if self.process.wait(seconds + PATIENCE_SECONDS) == 0 and (reading := self.read()):
                return reading
        raise BenchError(self.complaint())

    def complaint(self) -> str:
        if self.process.poll() is None:
            return "afl-fuzz is stuck"
        log = re.sub(r"\x1b\[[0-9;?]*\w", "", (self.folder / "log").read_text(errors="replace"))
        found = re.search(r"(?:PROGRAM ABORT|SYSTEM ERROR) : (.*)", log)
        if found:
            return found[1]
        last_line = log.strip().rpartition("\n")[2]
        return f"afl-fuzz ended with status {self.process.returncode}: {last_line}"

    def sample(self, end: Reading, speed: float, memory_kib: int = 0) -> Sample:
        closurex_stats = self.output / "closurex_stats"
        return Sample(
            speed=round(speed, 2),
            stability=float(end.stats["stability"].rstrip("%")),
            edges=int(end.stats["edges_found"]),
            crashes=int(end.stats["saved_crashes"]),
            memory_kib=memory_kib,
            closurex_stats=read_stats(closurex_stats) if closurex_stats.exists() else {},
        )


@contextmanager
def started(
    campaign: Campaign, options: list[str], core: int | str, folder: Path
) -> Iterator[Instance]:
    folder.mkdir(parents=True)
    environment = clean_environment() | SETTINGS | campaign.settings
    fuzzer = ["afl-fuzz"]
    if campaign.sandboxed:
        fuzzer = [str(CLOSUREX), "fuzz", "--no-triage", "-j", str(campaign.instances)]
        del environment["AFL_NO_AFFINITY"]
    fuzzer += ["-i", str(campaign.seeds), "-o", "out", *options, *campaign.options]
    launcher = [*(namespace.launcher() if campaign.in_namespace else ()), *campaign.launcher]
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            ["taskset", "-c", str(core), *launcher, *fuzzer, "--", *campaign.command],
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            pass_fds=campaign.descriptors,
        )
    try:
        yield Instance(process, folder)
    finally:
        if process.poll() is None:  # unshare passes no signal on.
            os.killpg(process.pid, signal.SIGTERM)
        with suppress(subprocess.TimeoutExpired):
            process.wait(5)
        process.kill()
        process.wait()


def observe(instances: list[Instance], seconds: int, measure_memory: bool) -> Sample:
    """Speed is summed over the instances; the other figures are the first one's."""
    starts = [instance.await_start() for instance in instances]
    memory_kib = 0
    if measure_memory:
        time.sleep(seconds / 2)
        memory_kib = memory.descendants_kib(instances[0].process.pid)
    ends = [instance.await_end(seconds) for instance in instances]
    return instances[0].sample(ends[0], sum(map(speed_between, starts, ends)), memory_kib)


def start_all(
    stack: ExitStack, campaign: Campaign, options: list[str], cores: list[int], folder: Path
) -> list[Instance]:
    if not campaign.sandboxed:
        return [
            stack.enter_context(started(campaign, options, core, folder / str(number)))
            for number, core in enumerate(cores)
        ]
    first = stack.enter_context(started(campaign, options, ",".join(map(str, cores)), folder))
    names = ["main", *(f"r0-{number}" for number in range(1, len(cores)))]
    return [replace(first, name=name) for name in names]


def run(campaign: Campaign, seconds: int, seed: int, cores: list[int], folder: Path) -> Sample:
    """Each plain afl-fuzz works in folder/N. `seed` is afl-fuzz's random seed."""
    if campaign.instances > len(cores):
        return Sample(error=f"needs {campaign.instances} cores")
    options = ["-V", str(seconds), "-s", str(seed)]
    with ExitStack() as stack:
        instances = start_all(stack, campaign, options, cores[: campaign.instances], folder)
        try:
            sample = observe(instances, seconds, campaign.measure_memory)
            if campaign.judge:
                sample.edges_reached = edges.reached(campaign.judge, instances[0].output / "queue")
        except BenchError as error:
            sample = Sample(error=str(error))
    return sample
