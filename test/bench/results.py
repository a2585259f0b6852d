"""The results file: what it holds, and how the results of separate runs are merged."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from bench.errors import BenchError

FORMAT_VERSION = 1

FORK = "fork server"
PERSISTENT = "persistent"
CLOSUREX = "ClosureX"
BASELINE = "baseline"
EVERYTHING_ON = "everything on"
OUTSIDE = "outside"
INSIDE = "inside"


@dataclass
class Sample:
    """One round of one column. If `error` is set, afl-fuzz gave no figures."""

    speed: float = 0.0
    stability: float = 0.0
    edges: int = 0
    crashes: int = 0
    memory_kib: int = 0
    closurex_stats: dict[str, str] = field(default_factory=dict)
    error: str = ""
    # By the queue, in the fork server's build; 0 if they were not counted.
    edges_reached: int = 0


@dataclass
class Row:
    """Columns that were measured in turns, and so may be compared with one another."""

    columns: dict[str, list[Sample]]
    conditions: dict[str, str] = field(default_factory=dict)
    source: str = ""
    # For each column, the share of the fixed corpus that had the fork server's coverage.
    agreement: dict[str, float] = field(default_factory=dict)
    # Peak memory of the program when run alone.
    own_memory_kib: int = 0


Table = dict[str, Row]
Results = dict[str, Table]


def merge(results: Results, newer: Results) -> None:
    """Rows are replaced whole, so a ratio never mixes two runs of the benchmark."""
    for name, table in newer.items():
        results.setdefault(name, {}).update(table)


def save(results: Results, path: Path) -> None:
    tables = {
        name: {key: asdict(row) for key, row in table.items()} for name, table in results.items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(path.name + ".part")
    partial.write_text(json.dumps({"format_version": FORMAT_VERSION, "tables": tables}) + "\n")
    partial.replace(path)


def load(path: Path) -> Results:
    try:
        document = json.loads(path.read_text())
        if document["format_version"] != FORMAT_VERSION:
            raise ValueError(f"its format is {document['format_version']}, not {FORMAT_VERSION}")
        results: Results = {}
        for name, table in document["tables"].items():
            for key, fields in table.items():
                columns = {
                    column: [Sample(**sample) for sample in samples]
                    for column, samples in fields.pop("columns").items()
                }
                results.setdefault(name, {})[key] = Row(columns, **fields)
        return results
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise BenchError(f"cannot read {path} as benchmark results: {error}") from error
