"""Runs one timed afl-fuzz campaign, pinned to its cores, and reads its figures."""

from __future__ import annotations

import re
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator, Optional

from bench import memory
from bench.builds import clean_environment
from bench.errors import BenchError
from bench.results import Sample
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
    """One afl-fuzz process."""

    process: subprocess.Popen[bytes]
    folder: Path

    @property
    def output(self) -> Path:
        return self.folder / "out" / "default"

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
def started(campaign: Campaign, options: list[str], core: int, folder: Path) -> Iterator[Instance]:
    folder.mkdir(parents=True)
    fuzzer = ["afl-fuzz", "-i", str(campaign.seeds), "-o", "out", *options, *campaign.options]
    with open(folder / "log", "wb") as log:
        process = subprocess.Popen(
            ["taskset", "-c", str(core), *campaign.launcher, *fuzzer, "--", *campaign.command],
            cwd=folder,
            env=clean_environment() | SETTINGS | campaign.settings,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            pass_fds=campaign.descriptors,
        )
    try:
        yield Instance(process, folder)
    finally:
        process.terminate()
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


def run(campaign: Campaign, seconds: int, seed: int, cores: list[int], folder: Path) -> Sample:
    """Each instance works in folder/N. `seed` is afl-fuzz's random seed."""
    if campaign.instances > len(cores):
        return Sample(error=f"needs {campaign.instances} cores")
    options = ["-V", str(seconds), "-s", str(seed)]
    with ExitStack() as stack:
        instances = [
            stack.enter_context(started(campaign, options, cores[number], folder / str(number)))
            for number in range(campaign.instances)
        ]
        try:
            sample = observe(instances, seconds, campaign.measure_memory)
        except BenchError as error:
            sample = Sample(error=str(error))
    return sample
