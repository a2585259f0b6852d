"""Requires that runs are sealed, in a way that holds on a loaded machine."""

from __future__ import annotations

from typing import Callable

from .switches import SEALING, is_off

ATTEMPTS = 5


def check_sealed(campaign: Callable[[int], dict[str, str]], least: float) -> None:
    """`campaign` gets a number, checks its own results and returns closurex_stats.

    A run that loses the CPU for some milliseconds gives up its seal. So a campaign may be tried
    again: a fault in the runtime would show every time.
    """
    for attempt in range(ATTEMPTS):
        stats = campaign(attempt)
        if is_off(*SEALING) or int(stats["runs_sealed"]) >= least:
            return
    raise AssertionError(f"{stats['runs_sealed']} of {stats['runs']} runs were sealed, not "
                         f"{least:.0f}; the last seal was broken by '{stats['seal_broken_by']}'")
