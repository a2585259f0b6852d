"""Plays one variant of a case under ClosureX, and holds it to two references and to its word."""

from __future__ import annotations

from pathlib import Path
from typing import Sequence

from support.forkserver import ProtocolError, Run
from support.kernel import has_pagemap_scan

from .case import Build, Case
from .fates import check_fates, has_unexpected_forks


class Trial:
    """The references are AFL++'s build, and ClosureX's own under CLOSUREX_MODE=fork."""

    def __init__(self, case: Case, seed: int, folder: Path, variant: str = "only",
                 sanitizer: str = "none") -> None:
        self.case, self.folder, self.variant = case, folder, variant
        self.conditions = {variant, sanitizer}  # for the case's `expect if` lines
        if not has_pagemap_scan():
            self.conditions.add("no-pagemap-scan")
        self.order = case.schedule(seed)
        self.failures: list[str] = []
        self.ours = case.build(False, sanitizer)
        self.plain_runs = self.reference(case.build(True, sanitizer), "plain", 2, {})
        self.forked_runs = self.reference(self.ours, "fork", 1, {"CLOSUREX_MODE": "fork"})
        case.check_same(self.order, self.forked_runs, self.plain_runs)

    def reference(self, build: Build, name: str, rounds: int, env: dict[str, str]) -> list[Run]:
        """What each run of `order` must give."""
        order = self.case.reference_schedule(self.order, rounds)
        with self.case.start(build, self.folder / name, {"VARIANT": self.variant, **env}) as server:
            runs = self.case.play(server, order)
        self.case.check_reference(order, runs)
        by_input = dict(zip(order, runs))
        return runs if order is self.order else [by_input[data] for data in self.order]

    def campaign(self, setting: str, launcher: Sequence[str | Path] = ()) -> dict[str, str]:
        """Adds to `failures` what is wrong under a setting such as `late` or `late-checked`.

        Returns closurex_stats. A setting is played once, and none is after a failure.
        """
        snapshot, _, checked = setting.partition("-")
        env = {"VARIANT": self.variant, "CLOSUREX_SNAPSHOT": snapshot,
               "CLOSUREX_CHECK": "1" if checked else "0"}
        allowed = self.case.fates(self.order, {*self.conditions, f"snapshot={snapshot}"})
        stats: dict[str, str] = {}
        if self.failures or (self.folder / setting).exists():
            return stats
        with self.case.start(self.ours, self.folder / setting, env, launcher) as server:
            try:
                runs = self.case.play(server, self.order)
                stats = server.final_stats()
                self.case.check_same(self.order, runs, self.plain_runs)
                self.case.check_same(self.order, runs, self.forked_runs, exact=True)
                # Whether forking is faster depends on the machine's load. Checked runs never ask.
                if not checked and has_unexpected_forks(allowed, stats):
                    self.campaign(f"{snapshot}-checked", launcher)
                else:
                    check_fates(allowed, runs, stats)
            except (AssertionError, ProtocolError) as error:
                self.failures.append(f"{self.variant}, {setting}: {error}\n"
                                     + server.stderr()[-300:])
        return stats
