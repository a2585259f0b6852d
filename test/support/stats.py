"""Reads closurex_stats and fuzzer_stats, which share one format."""

from __future__ import annotations

from collections import Counter
from pathlib import Path


def read_stats(path: Path) -> dict[str, str]:
    """The `key : value` lines of a file, or of closurex_stats if `path` is a folder."""
    if path.is_dir():
        path = path / "closurex_stats"
    lines = (line.partition(":") for line in path.read_text(errors="replace").splitlines())
    return {key.strip(): value.strip() for key, _, value in lines}


def replaced_by(stats: dict[str, str]) -> dict[str, int]:
    """How many runners each cause replaced."""
    causes: Counter[str] = Counter()
    for word in stats.get("replaced_by", "").split():
        cause, _, count = word.rpartition("=")
        causes[cause] += int(count)
    return dict(causes)
