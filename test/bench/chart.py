"""Draws the README's chart with gnuplot: speed over the fork server, a panel for each table."""

from __future__ import annotations

import re
import shutil
import subprocess
from dataclasses import dataclass

from bench.errors import BenchError
from bench.results import CLOSUREX, FORK, PERSISTENT, Results, Table
from bench.summary import is_broken, mean_ratio, ratio

TITLE = "Runs per second, as a multiple of AFL++'s fork server (dotted line)"
PANELS = {"programs": "Programs", "asan": "Programs, ASan", "harnesses": "libFuzzer harnesses"}
COLOURS = {CLOSUREX: 0x1F63C6, PERSISTENT: 0x8C939C}
BROKEN_COLOUR = 0xF0C4BC
PANEL_WIDTH, HEIGHT, LINES = 300, 420, 11
TERMINALS = {"svg": "svg", "png": "pngcairo fontscale 0.75"}

STYLE = """
set datafile separator tab
set style fill solid noborder
set border 0
unset xtics
set ytics scale 0 nomirror
unset key
set arrow from 1, graph 0 to 1, graph 1 nohead front dashtype 3 linecolor rgb "#24292f"
set tmargin at screen 0.85
set bmargin at screen 0.09
set lmargin 15
set rmargin 1
"""


@dataclass(frozen=True)
class Bar:
    column: str
    value: float
    broken: bool = False


def bars(table: Table) -> dict[str, list[Bar]]:
    """Two bars for each row, then the means. A campaign that failed has the value 0."""
    groups = {
        name.removesuffix("-fuzzer"): [
            Bar(column, ratio(row, column, FORK) or 0, is_broken(row, column)) for column in COLOURS
        ]
        for name, row in sorted(table.items())
    }
    groups["geometric mean"] = [
        Bar(column, mean_ratio(table.values(), column, FORK)[0] or 0) for column in COLOURS
    ]
    return groups


def panel(title: str, table: Table) -> str:
    groups = bars(table)
    # A broken build can be fast by doing nothing; its bar is cut so as not to dwarf the others.
    longest = max(1, *(bar.value for pair in groups.values() for bar in pair if not bar.broken))
    lines = ["$bars << END"]
    for position, (name, pair) in enumerate(groups.items()):
        for offset, bar in zip((-0.2, 0.2), pair):
            colour = BROKEN_COLOUR if bar.broken else COLOURS[bar.column]
            label = f"{bar.value:.1f}×" if bar.value else "fails"
            length, text = min(bar.value, longest), re.sub(r"[^\w .-]", "?", name)
            lines.append(f"{position}\t{text}\t{position + offset}\t{length}\t{colour}\t{label}")
    layers = [
        "$bars using 4:3:(0):4:($3-0.18):($3+0.18):5 with boxxyerror lc rgb variable",
        '$bars using ($4<1 ? 1 : $4):3:6 with labels left offset 0.3,0 font ",10"',
        "$bars using (0):1:ytic(2) with dots lc rgb 0xffffff",
    ]
    lines += ["END", f'set title "{title}" offset 0,-0.6', f"set xrange [0:{longest * 1.3}]"]
    lines += [f"set yrange [{LINES - 0.5}:-0.5]", "plot " + ", ".join(layers)]
    return "\n".join(lines) + "\n"


def legend() -> str:
    """Across the whole image; gnuplot's own key must fit in one panel."""
    entries = (
        (0.25, COLOURS[CLOSUREX], CLOSUREX),
        (0.38, COLOURS[PERSISTENT], "persistent mode"),
        (0.56, BROKEN_COLOUR, "broken: wrong results"),
    )
    return "".join(
        f"set object rectangle at screen {x},0.04 size screen 0.02,0.025 noclip fc rgb {colour}\n"
        f'set label "{text}" at screen {x + 0.016},0.04\n'
        for x, colour, text in entries
    )


def draw(results: Results, image_format: str = "svg") -> bytes:
    """The image; empty if no table of the chart has results."""
    tables = {title: results[name] for name, title in PANELS.items() if results.get(name)}
    if not tables:
        return b""
    if not shutil.which("gnuplot"):
        raise BenchError("cannot draw the chart: install gnuplot-nox, then run with --report")
    script = (
        f"set encoding utf8\nset terminal {TERMINALS[image_format]} "
        f'size {PANEL_WIDTH * len(PANELS)},{HEIGHT} font "sans-serif,12" noenhanced '
        f'background "white"\n{STYLE}set multiplot layout 1,{len(tables)} '
        f'title "{TITLE}" font ",14"\n'
    )
    script += legend()
    for title, table in tables.items():
        script += panel(title, table) + "unset object\nunset label\n"
    script += "unset multiplot\n"
    drawn = subprocess.run(["gnuplot"], input=script.encode(), capture_output=True)
    if drawn.returncode:
        raise BenchError(f"gnuplot failed: {drawn.stderr.decode(errors='replace')}")
    return drawn.stdout
