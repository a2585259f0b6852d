"""Measures a row: runs its campaigns in turns, round after round, and notes the conditions."""

from __future__ import annotations

import os
import platform
import re
import subprocess
import sys
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir

from bench import campaign
from bench.plans import Plan
from bench.results import Row
from support.paths import ROOT


def turns(columns: list[str], rounds: int) -> list[tuple[int, str]]:
    """(round, column) in running order. Each round starts one column later than the last."""
    return [
        (number, columns[(number + place) % len(columns)])
        for number in range(rounds)
        for place in range(len(columns))
    ]


def measure(label: str, plan: Plan, seconds: int, rounds: int, cores: list[int]) -> Row:
    row = plan.row
    row.conditions = {"rounds": f"{rounds} of {seconds} s", **describe_machine()}
    row.columns = {column: [] for column in plan.campaigns}
    for number, column in turns(list(plan.campaigns), rounds):
        with TemporaryDirectory(prefix="bench-") as folder:
            sample = campaign.run(plan.campaigns[column], seconds, number + 1, cores, Path(folder))
        row.columns[column].append(sample)
        outcome = sample.error or f"{sample.speed:,.0f} execs/s"
        print(f"bench: {label}, round {number + 1}, {column}: {outcome}", file=sys.stderr)
    return row


def first_match(pattern: str, *command: str) -> str:
    try:
        output = subprocess.run(command, capture_output=True, text=True, errors="replace").stdout
    except FileNotFoundError:
        output = ""
    found = re.search(pattern, output)
    return found[1] if found else "unknown"


def describe_machine() -> dict[str, str]:
    return {
        "ClosureX": first_match("(.+)", "git", "-C", str(ROOT), "describe", "--always", "--dirty"),
        "AFL++": first_match(r"afl-fuzz\+\+([\w.]+)", "afl-fuzz", "-h"),
        "Linux": platform.release(),
        "CPU": first_match(r"model name\s*: (.+)", "cat", "/proc/cpuinfo"),
        "cores": str(os.cpu_count()),
        "files on": first_match(r"(\S+)\s*$", "df", "--output=fstype", gettempdir()),
        "date": date.today().isoformat(),
    }
