"""The statistics: medians and spread of rounds, ratios, and when a column counts as broken."""

from __future__ import annotations

from dataclasses import dataclass
from statistics import geometric_mean, median
from typing import Iterable, Optional

from bench.results import FORK, Row, Sample

# A column is broken if it falls this far short of the fork server in the same row.
LEAST_SHARE_OF_EDGES = 0.75
MOST_POINTS_LOST = 10.0


@dataclass(frozen=True)
class Summary:
    speed: float
    spread: float
    stability: float
    edges: float
    edges_spread: float


def spread(values: list[float]) -> float:
    """Half the range, as a share of the median."""
    middle = median(values)
    return (max(values) - min(values)) / 2 / middle if middle else 0.0


def summarize(samples: list[Sample]) -> Optional[Summary]:
    """The medians of the rounds; None if one failed, since the others would flatter it."""
    if not samples or any(sample.error for sample in samples):
        return None
    speeds = [sample.speed for sample in samples]
    edges = [float(sample.edges) for sample in samples]
    stability = median(sample.stability for sample in samples)
    return Summary(median(speeds), spread(speeds), stability, median(edges), spread(edges))


def ratio(row: Row, column: str, baseline: str) -> Optional[float]:
    ours, theirs = summarize(row.columns[column]), summarize(row.columns[baseline])
    return ours.speed / theirs.speed if ours and theirs else None


def mean_ratio(rows: Iterable[Row], column: str, baseline: str) -> tuple[Optional[float], int]:
    """The geometric mean over the rows that have a ratio, and how many those are."""
    ratios = [value for row in rows if (value := ratio(row, column, baseline))]
    return (geometric_mean(ratios) if ratios else None), len(ratios)


def paired_ratios(row: Row, column: str, baseline: str) -> list[float]:
    """The ratio within each round, for columns that ran side by side; none if a round failed."""
    ours, theirs = row.columns[column], row.columns[baseline]
    if not summarize(ours) or not summarize(theirs):
        return []
    return [one.speed / other.speed for one, other in zip(ours, theirs)]


def paired_mean(rows: list[list[float]]) -> tuple[float, float]:
    """The geometric mean of the rows' median ratios, and the spread of the rounds' own means."""
    rounds = [geometric_mean(ratios) for ratios in zip(*rows)]
    return geometric_mean(map(median, rows)), spread(rounds)


def is_broken(row: Row, column: str) -> bool:
    """Whether a column's speed is bought with results that the fork server does not give."""
    ours, reference = summarize(row.columns[column]), summarize(row.columns[FORK])
    if not ours or not reference:
        return not ours
    return (
        ours.edges < LEAST_SHARE_OF_EDGES * reference.edges
        or ours.stability < reference.stability - MOST_POINTS_LOST
    )


def total(samples: list[Sample], key: str) -> int:
    return sum(int(sample.closurex_stats.get(key, 0)) for sample in samples)


def hit_rate(samples: list[Sample]) -> Optional[float]:
    """The share of runs that started at a cached prefix, over all rounds."""
    hits, misses = total(samples, "cache_hits"), total(samples, "cache_misses")
    return hits / (hits + misses) if hits + misses else None


def share_of_own_work(samples: list[Sample]) -> Optional[float]:
    """The share of a campaign's time that lies between the start of a run and its exit."""
    shares = [
        total([sample], "micros_program") / runs * sample.speed / 1e6
        for sample in samples
        if (runs := total([sample], "runs"))
    ]
    return min(median(shares), 1.0) if shares and summarize(samples) else None


def share_in_place(samples: list[Sample]) -> Optional[float]:
    """The share of runs that needed no new process, over all rounds."""
    runs = total(samples, "runs")
    return total(samples, "runs_in_place") / runs if runs else None
