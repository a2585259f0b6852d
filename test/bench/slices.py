"""Times replaying campaigns side by side: all are up at once, and they run in short turns.

A machine's speed drifts within seconds. Campaigns that alternate several times a second see the
same drift, so their ratio is far steadier than either speed. programs/replay.c is the other end.
"""

from __future__ import annotations

import socket
import struct
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Iterator

from bench.campaign import PATIENCE_SECONDS, Campaign, Instance, started
from bench.errors import BenchError
from bench.results import Sample

# No shorter, since ClosureX may take its snapshot again this often, by the wall clock: in shorter
# slices that would count for more than it does in a real campaign.
SLICES_PER_SECOND = 10
SLICE_NANOSECONDS = 10**9 // SLICES_PER_SECOND
REQUEST = struct.Struct("q")
REPORT = struct.Struct("qq")


@dataclass
class Player:
    """One campaign, which waits between its slices, and what it has counted in them."""

    instance: Instance
    channel: socket.socket
    runs: int = 0
    nanoseconds: int = 0
    failed: bool = False

    def await_report(self) -> tuple[int, ...]:
        """The runs and the nanoseconds of a slice; zeros if the campaign has failed."""
        with suppress(OSError, struct.error):
            if not self.failed:
                return REPORT.unpack(self.channel.recv(REPORT.size))
        self.failed = True
        return 0, 0

    def play(self, counts: bool) -> None:
        with suppress(OSError):  # The missing report will show it.
            self.channel.send(REQUEST.pack(SLICE_NANOSECONDS))
        runs, nanoseconds = self.await_report()
        if counts:
            self.runs += runs
            self.nanoseconds += nanoseconds

    def finish(self) -> Sample:
        self.channel.close()
        try:
            end = self.instance.await_end(0)
        except BenchError as error:
            return Sample(error=str(error))
        if self.failed:
            return Sample(error="afl-fuzz did not finish its slices")
        return self.instance.sample(end, self.runs * 1e9 / self.nanoseconds)


@contextmanager
def ready(campaign: Campaign, seed: int, core: int, folder: Path) -> Iterator[Player]:
    """Starts a campaign, and waits until it has calibrated its seeds."""
    ours, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
    ours.settimeout(PATIENCE_SECONDS)
    settings = campaign.settings | {"BENCH_SLICES": str(theirs.fileno())}
    campaign = replace(campaign, settings=settings, descriptors=(theirs.fileno(),))
    with started(campaign, ["-s", str(seed)], core, folder) as instance, ours:
        theirs.close()
        player = Player(instance, ours)
        player.await_report()
        yield player


def run(
    campaigns: list[Campaign], seconds: int, seed: int, core: int, folder: Path
) -> list[Sample]:
    """Gives each campaign `seconds` on one core, after a first slice that warms it up."""
    with ExitStack() as stack:
        players = [
            stack.enter_context(ready(campaign, seed, core, folder / str(place)))
            for place, campaign in enumerate(campaigns)
        ]
        for number in range(1 + seconds * SLICES_PER_SECOND):
            for player in players:
                player.play(counts=number > 0)
        samples = [player.finish() for player in players]
    return samples
