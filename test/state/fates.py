"""What becomes of each run's process, which a case states and closurex_stats counts.

A run's fate is `in-place`, `forked`, or the cause for which its process was replaced.
"""

from __future__ import annotations

from collections import Counter
from typing import Sequence

from support.forkserver import Run
from support.stats import replaced_by

IN_PLACE, FORKED = "in-place", "forked"


def counted(stats: dict[str, str], runs: int) -> Counter[str]:
    """A target that forks from the start keeps no counts."""
    if "runs" not in stats and stats["mode"] == "fork":
        return Counter({FORKED: runs})
    return +Counter({IN_PLACE: int(stats["runs_in_place"]), FORKED: int(stats["runs_forked"]),
                     **replaced_by(stats)})


def has_unexpected_forks(allowed: Sequence[set[str]], stats: dict[str, str]) -> bool:
    return counted(stats, len(allowed))[FORKED] > allowed.count({FORKED})


def check_fates(allowed: Sequence[set[str]], runs: Sequence[Run], stats: dict[str, str]) -> None:
    """`allowed` has the fates that each run may meet. Counts tell which were met, pids by whom."""
    seen = counted(stats, len(runs))
    stated = Counter("|".join(sorted(fates)) for fates in allowed)
    agrees = sum(seen.values()) == len(runs) and all(
        allowed.count({fate}) <= seen[fate] <= sum(fate in fates for fates in allowed)
        for fate in set(seen).union(*allowed))
    if not agrees:
        raise AssertionError(f"expected {dict(stated)}, but closurex_stats has {dict(seen)}")

    steps = [(fates, run.pid == following.pid)
             for fates, run, following in zip(allowed, runs, runs[1:])]
    if any(stayed and IN_PLACE not in fates for fates, stayed in steps):
        raise AssertionError("a run that should lose its process kept it")
    # Moving the snapshot makes a new process too, and so may giving up a sealed run or all runs.
    spare = int(stats.get("snapshots", 1)) - 1 + int(stats.get("seals_broken", 0))
    if steps.count(({IN_PLACE}, False)) > max(spare, 0) + (stats["mode"] == "fork"):
        raise AssertionError("a run that should keep its process lost it")
