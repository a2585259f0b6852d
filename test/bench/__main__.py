"""The benchmark's command line: build, measure, then write the JSON, the tables and the chart."""

from __future__ import annotations

import argparse
import os
import shutil
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import baseline, chart, results, tables
from bench.builds import Builder, build_replay_mutator, default_cache
from bench.errors import BenchError
from bench.measure import measure
from bench.plans import Planner
from bench.results import PERSISTENT, Results
from support.paths import BUILD


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def table_names(text: str) -> list[str]:
    for name in text.split(","):
        if name not in tables.TABLES:
            raise argparse.ArgumentTypeError(f"{name!r} is none of {', '.join(tables.TABLES)}")
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="test/bench/run",
        description="Compares ClosureX with AFL++'s fork server and persistent mode.",
    )
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help="rows to run, such as giftext (default: all)")
    add("--tables", type=table_names, default=[], help=f"some of {','.join(tables.TABLES)}")
    add("--seconds", type=positive, help="length of a campaign (default: 1 to 6, by table)")
    add("--rounds", type=positive, help="campaigns for each figure (default: 3 or 5, by table)")
    add("--against", metavar="COMMIT", help="compare with a commit, or with a built tree's path")
    add(
        "--optimisations",
        type=lambda text: text.split(","),
        default=[],
        metavar="NAMES",
        help="in the table of that name, switch off these in every row, and no others",
    )
    add("--output", type=Path, default=BUILD / "bench", help="folder (default: build/bench)")
    add("--merge", type=Path, action="append", default=[], metavar="JSON", help="add these results")
    add(
        "--compile",
        choices=("auto", "always", "missing"),
        default="auto",
        help="compile a target when its recipe or compiler changed (default), always, or only "
        "if it was never built",
    )
    only = parser.add_mutually_exclusive_group().add_argument
    only("--build", action="store_true", help="only build the targets")
    only("--report", action="store_true", help="only redraw tables and chart from the results")
    return parser.parse_intermixed_args()


def run_rows(arguments: argparse.Namespace, kept: Results, path: Path) -> Results:
    """Builds everything first, then measures. Saves after each row, and returns the new rows."""
    selection = tables.select(arguments.tables, arguments.names, bool(arguments.against))
    if not shutil.which("afl-fuzz"):
        raise BenchError("afl-fuzz is not in PATH: install afl++")
    # The first core takes most interrupts, so start from the last.
    cores = sorted(os.sched_getaffinity(0), reverse=True)
    fresh: Results = {}
    with TemporaryDirectory(prefix="bench-") as scratch:
        builder = Builder(default_cache(), arguments.compile)
        if arguments.against:
            builder.baseline = baseline.built_tree(arguments.against, builder.cache)
        mutator = build_replay_mutator(Path(scratch))
        planner = Planner(builder, mutator, Path(scratch), cores, arguments.optimisations)
        plans = [(table, row, tables.TABLES[table].plan(planner, row)) for table, row in selection]
        if arguments.build:
            return fresh
        for table, name, plan in plans:
            seconds = arguments.seconds or tables.TABLES[table].seconds
            rounds = arguments.rounds or tables.TABLES[table].rounds
            row = measure(f"{table}, {name}", plan, seconds, rounds, cores)
            fresh.setdefault(table, {})[name] = row
            results.merge(kept, fresh)
            results.save(kept, path)
    return fresh


def any_failure(fresh: Results) -> bool:
    """Plain persistent mode fails on some programs; that is a result, not a fault."""
    return any(
        sample.error
        for table in fresh.values()
        for row in table.values()
        for column, samples in row.columns.items()
        if column != PERSISTENT
        for sample in samples
    )


def main() -> int:
    arguments = parse_arguments()
    path = arguments.output / "results.json"
    kept = results.load(path) if path.exists() else {}
    for other in arguments.merge:
        results.merge(kept, results.load(other))
    fresh = {} if arguments.report else run_rows(arguments, kept, path)
    if arguments.build:
        return 0
    if not kept:
        raise BenchError(f"no results in {path}; run the benchmark first, or give --merge")
    results.save(kept, path)
    print(tables.report(fresh or kept))
    (arguments.output / "tables.md").write_text(tables.report(kept))
    if image := chart.draw(kept):
        (arguments.output / "chart.svg").write_bytes(image)
    print(f"bench: the results are in {arguments.output}", file=sys.stderr)
    return 1 if any_failure(fresh) else 0


if __name__ == "__main__":
    try:
        sys.exit(main())
    except (BenchError, OSError) as error:
        sys.exit(f"bench: {error}")
    except KeyboardInterrupt:
        sys.exit("bench: interrupted; the rows that were finished are saved")
