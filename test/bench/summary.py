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


def is_broken(row: Row, column: str) -> bool:
    """Whether a column's speed is bought with results that the fork server does not give."""
    ours, reference = summarize(row.columns[column]), summarize(row.columns[FORK])
    if not ours or not reference:
        return not ours
    return (
        ours.edges < LEAST_SHARE_OF_EDGES * reference.edges
        or ours.stability < reference.stability - MOST_POINTS_LOST
    )


def hit_rate(samples: list[Sample]) -> Optional[float]:
    """The share of runs that started at a cached prefix, over all rounds."""
    hits = sum(int(sample.closurex_stats.get("cache_hits", 0)) for sample in samples)
    misses = sum(int(sample.closurex_stats.get("cache_misses", 0)) for sample in samples)
    return hits / (hits + misses) if hits + misses else None
