"""Unmodified daemons under CLOSUREX_CONNECT, against the same binary in forked runs."""

from __future__ import annotations

import os
import shutil
from dataclasses import replace

from bench import markdown
from bench.campaign import Campaign
from bench.plans import Plan, Planner
from bench.results import CLOSUREX, Row, Table
from bench.summary import mean_ratio, ratio, summarize

DAEMONS = ("dnsmasq", "lighttpd", "memcached", "passt")
FORKED, SEEDED = "forked", "with a seed"
COLUMNS = (FORKED, CLOSUREX, SEEDED)


def own_network() -> tuple[str, ...]:
    """Root stays out of a user namespace, where a daemon could not change its user."""
    rights = ("--map-current-user", "--keep-caps") if os.geteuid() else ()
    return ("unshare", *rights, "--net", "sh", "-c", 'ip link set lo up && exec "$@"', "sh")


def plan(planner: Planner, name: str) -> Plan:
    target = planner.builder.target("closurex", name)
    settings = dict(line.split("=", 1) for line in (target.folder / "env").read_text().splitlines())
    command = target.command
    if (target.folder / "program").exists():
        own_name = (target.folder / "program").read_text().strip()
        command[0] = shutil.copy(target.program, str(planner.scratch / own_name))
    ours = Campaign(command, target.seeds, ["-t", "1000"], settings, launcher=own_network())
    campaigns = {
        FORKED: replace(ours, settings=settings | {"CLOSUREX_MODE": "fork"}),
        CLOSUREX: ours,
        SEEDED: replace(ours, settings=settings | {"CLOSUREX_SEED": "1"}),
    }
    return Plan(campaigns, Row({}, source=target.source))


def render(table: Table) -> list[str]:
    rows = []
    for name, row in table.items():
        summaries = [summarize(row.columns[column]) for column in COLUMNS]
        rows.append(
            [
                name,
                *(markdown.speed(row.columns[column]) for column in COLUMNS),
                markdown.times(ratio(row, CLOSUREX, FORKED)),
                " / ".join(f"{each.stability:.1f}" if each else "-" for each in summaries),
                " / ".join(f"{each.edges:.0f}" if each else "-" for each in summaries),
            ]
        )
    mean, count = mean_ratio(list(table.values()), CLOSUREX, FORKED)
    rows.append([f"geometric mean of {count}", "", "", "", f"**{markdown.times(mean)}**", "", ""])
    header = ["execs/s", *COLUMNS, f"{CLOSUREX} / {FORKED}", "stability, %", "edges"]
    return markdown.grid(header, rows) + ["", f"Figures in threes are {' / '.join(COLUMNS)}."]
