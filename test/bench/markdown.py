"""Lays results out as Markdown tables."""

from __future__ import annotations

from statistics import geometric_mean, median
from typing import Callable, Optional

from bench.results import CLOSUREX, EVERYTHING_ON, FORK, PERSISTENT, Row, Sample, Table
from bench.summary import (
    Summary,
    hit_rate,
    is_broken,
    mean_ratio,
    paired_mean,
    paired_ratios,
    ratio,
    share_in_place,
    share_of_own_work,
    spread,
    summarize,
)

COLUMNS = (FORK, PERSISTENT, CLOSUREX)
BROKEN = " †"


def grid(header: list[str], rows: list[list[str]]) -> list[str]:
    rule = ["---"] + ["---:"] * (len(header) - 1)
    return ["| " + " | ".join(cells) + " |" for cells in (header, rule, *rows)]


def times(value: Optional[float]) -> str:
    return "-" if value is None else f"{value:.2f}"


def percent(share: Optional[float]) -> str:
    return "-" if share is None else f"{share:.1%}"


def gain(ratios: list[float]) -> str:
    if not ratios:
        return "-"
    return times(median(ratios)) + (f" ±{spread(ratios):.0%}" if len(ratios) > 1 else "")


def speed(samples: list[Sample]) -> str:
    summary = summarize(samples)
    if not summary:
        return "fails"
    digits = 1 if summary.speed < 100 else 0
    return f"{summary.speed:,.{digits}f}" + (f" ±{summary.spread:.0%}" if len(samples) > 1 else "")


def side_by_side(row: Row, show: Callable[[Summary], str]) -> str:
    summaries = (summarize(row.columns[column]) for column in COLUMNS)
    return " / ".join(show(summary) if summary else "-" for summary in summaries)


def count(rounds: list[float]) -> str:
    if not rounds:
        return "-"
    return f"{median(rounds):,.0f}" + (f" ±{spread(rounds):.0%}" if len(rounds) > 1 else "")


def mean_cell(mean: Optional[float], measured: int, rows: int) -> str:
    return f"**{times(mean)}**" + (f" ({measured} of {rows})" if measured < rows else "")


def mean_cells(title: str, rows: list[Row]) -> list[str]:
    means = (mean_ratio(rows, CLOSUREX, baseline) for baseline in (FORK, PERSISTENT))
    return [title, "", "", "", *(mean_cell(*mean, len(rows)) for mean in means)]


def own_work(row: Row) -> str:
    share = share_of_own_work(row.columns[CLOSUREX])
    return "-" if share is None else f"{share:.0%}"


def three_ways(table: Table, extras: dict[str, Callable[[Row], str]]) -> list[str]:
    """The fork server, persistent mode and ClosureX, then the columns in `extras`."""
    extras = {"own work": own_work, **extras}
    rows = []
    for name, row in table.items():
        speeds = [speed(row.columns[each]) + BROKEN * is_broken(row, each) for each in COLUMNS]
        ratios = [times(ratio(row, CLOSUREX, baseline)) for baseline in (FORK, PERSISTENT)]
        rows.append([name, *speeds, *ratios, *(show(row) for show in extras.values())])
    means = [mean_cells("geometric mean", list(table.values()))]
    sound = [row for row in table.values() if not is_broken(row, PERSISTENT)]
    if 0 < len(sound) < len(table):
        means.append(mean_cells(f"the {len(sound)} where persistent mode works", sound))
    middle = [
        [value for row in table.values() if (value := ratio(row, CLOSUREX, baseline))]
        for baseline in (FORK, PERSISTENT)
    ]
    means.append(["median", "", "", "", *(times(median(one) if one else None) for one in middle)])
    rows += [cells + [""] * len(extras) for cells in means]
    header = ["execs/s", *COLUMNS, f"× {FORK}", f"× {PERSISTENT}", *extras]
    lines = grid(header, rows) + ["", f"Figures in threes are {' / '.join(COLUMNS)}."]
    if any(is_broken(row, column) for row in table.values() for column in COLUMNS):
        lines.append("† Broken: its results fall well short of the fork server's.")
    return lines


def stability(row: Row) -> str:
    return side_by_side(row, lambda each: f"{each.stability:.1f}")


def campaigns(table: Table) -> list[str]:
    extras: dict[str, Callable[[Row], str]] = {
        "stability, %": stability,
        "edges": lambda row: side_by_side(row, lambda each: f"{each.edges:.0f}"),
    }
    return three_ways(table, extras)


def edges_reached(table: Table) -> list[str]:
    """What the queues reach in the fork server's build."""
    rows = []
    gains: dict[str, list[float]] = {FORK: [], PERSISTENT: []}
    for name, row in table.items():
        counts = {
            column: [float(sample.edges_reached) for sample in samples]
            for column, samples in row.columns.items()
            if all(sample.edges_reached for sample in samples)
        }
        cells = [name, *(count(counts.get(column, [])) for column in COLUMNS)]
        for baseline, found in gains.items():
            if is_known := bool(counts.get(CLOSUREX) and counts.get(baseline)):
                found.append(median(counts[CLOSUREX]) / median(counts[baseline]))
            cells.append(times(found[-1] if is_known else None))
        rows.append(cells)
    means = [
        mean_cell(geometric_mean(found) if found else None, len(found), len(table))
        for found in gains.values()
    ]
    rows.append(["geometric mean of edges", "", "", "", *means])
    return grid(["edges reached", *COLUMNS, f"× {FORK}", f"× {PERSISTENT}"], rows)


def judged(table: Table) -> list[str]:
    """Campaigns whose edges the fork server's build has counted."""
    speeds = three_ways(table, {"stability, %": stability})
    is_counted = any(each.edges_reached for row in table.values() for each in row.columns[FORK])
    return [*speeds, "", *edges_reached(table)] if is_counted else campaigns(table)


def replays(table: Table) -> list[str]:
    def agreement(row: Row) -> str:
        return " / ".join(f"{100 * row.agreement[column]:.0f}" for column in COLUMNS)

    return three_ways(table, {"inputs with the fork server's coverage, %": agreement})


def pairs(table: Table, labels: dict[str, str]) -> list[str]:
    """Rows of two columns each, the second compared with the first."""
    rows = []
    for name, row in table.items():
        first, second = row.columns
        cells = [f"{column}: {speed(samples)}" for column, samples in row.columns.items()]
        rows.append([labels.get(name, name), *cells, times(ratio(row, second, first))])
        if row.own_memory_kib and summarize(row.columns[second]):
            used = median(sample.memory_kib for sample in row.columns[second])
            cells = [f"alone: {row.own_memory_kib / 1024:,.0f}", f"fuzzed: {used / 1024:,.0f}"]
            rows.append([f"memory with {second}, in MiB", *cells, times(used / row.own_memory_kib)])
    return grid(["execs/s", "A", "B", "B / A"], rows)


def paired_mean_cell(rows: list[list[float]]) -> str:
    measured = [ratios for ratios in rows if ratios]
    if not measured:
        return "-"
    mean, varies = paired_mean(measured)
    cell = f"**{mean:.3f}**" + (f" ±{varies:.1%}" if min(map(len, measured)) > 1 else "")
    return cell + (f" ({len(measured)} of {len(rows)})" if len(measured) < len(rows) else "")


def duels(table: Table, labels: dict[str, str], groups: dict[str, tuple[str, ...]]) -> list[str]:
    """Rows whose two columns ran side by side, and a mean for each group of rows."""
    first, second = next(iter(table.values())).columns
    ratios = {name: paired_ratios(row, second, first) for name, row in table.items()}
    rows = [
        [
            labels.get(name, name),
            *(speed(row.columns[column]) for column in (first, second)),
            gain(ratios[name]),
            percent(share_in_place(row.columns[second])),
        ]
        for name, row in table.items()
    ]
    for title, names in groups.items():
        if members := [ratios[name] for name in names if name in table]:
            rows.append([f"geometric mean, {title}", "", "", paired_mean_cell(members), ""])
    return grid(["execs/s", first, second, f"{second} / {first}", "runs in place"], rows)


def optimisations(table: Table) -> list[str]:
    """A line for each optimisation, and a column for each row of the table."""
    names = {column for row in table.values() for column in row.columns} - {EVERYTHING_ON}
    speeds = [speed(row.columns[EVERYTHING_ON]) for row in table.values()]
    rows = [[f"execs/s with {EVERYTHING_ON}", *speeds, ""]]
    for name in sorted(names):
        gains = {
            title: paired_ratios(row, EVERYTHING_ON, name)
            for title, row in table.items()
            if name in row.columns
        }
        best = max((median(ratios) for ratios in gains.values() if ratios), default=None)
        cells = [gain(gains[title]) if title in gains else "" for title in table]
        rows.append([f"`{name}`", *cells, f"**{times(best)}**"])
    return grid(["speed with it / speed without", *table, "most"], rows)


def policies(table: Table) -> list[str]:
    rows = []
    for row in table.values():
        for column, samples in row.columns.items():
            summary, hits = summarize(samples), hit_rate(samples)
            cells = [column, speed(samples), times(ratio(row, column, "none"))]
            cells.append(percent(hits))
            varies = f" ±{summary.edges_spread:.0%}" if summary and len(samples) > 1 else ""
            cells.append(f"{summary.edges:,.0f}{varies}" if summary else "-")
            cells.append(f"{summary.stability:.1f}" if summary else "-")
            rows.append(cells)
    return grid(["policy", "execs/s", "× none", "cache hits", "edges", "stability, %"], rows)


def remarks(samples: list[Sample]) -> list[str]:
    """What a reader must know about a column besides its figures."""
    found = [sample.error for sample in samples if sample.error]
    for sample in samples:
        if sample.closurex_stats.get("mode") == "fork":
            found.append(f"forks for each run ({sample.closurex_stats.get('mode_reason')})")
    if crashes := max((sample.crashes for sample in samples), default=0):
        found.append(f"saved crashes, up to {crashes} in a round")
    return list(dict.fromkeys(found))


def notes(table: Table) -> list[str]:
    """Failures, and the conditions of the rows; a table may be merged from several runs."""
    lines = [
        f"- {name}, {column}: {remark}"
        for name, row in table.items()
        for column, samples in row.columns.items()
        for remark in remarks(samples)
    ]
    names_by_conditions: dict[str, list[str]] = {}
    for name, row in table.items():
        conditions = "; ".join(f"{key} {value}" for key, value in row.conditions.items())
        names_by_conditions.setdefault(conditions, []).append(name)
    for conditions, names in names_by_conditions.items():
        subject = "Conditions" if len(names) == len(table) else f"Conditions of {', '.join(names)}"
        lines.append(f"- {subject}: {conditions}")
    return lines
