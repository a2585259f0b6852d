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

from bench import baseline, campaign, namespace, slices
from bench.plans import Plan
from bench.results import Row, Sample
from support.paths import ROOT


def order_of_round(columns: list[str], number: int) -> list[str]:
    """Each round starts one column later than the last."""
    first = number % len(columns)
    return columns[first:] + columns[:first]


def run_round(plan: Plan, number: int, seconds: int, cores: list[int]) -> dict[str, Sample]:
    order = order_of_round(list(plan.campaigns), number)
    campaigns = [plan.campaigns[column] for column in order]
    with TemporaryDirectory(prefix="bench-") as scratch:
        if plan.sliced:
            samples = slices.run(campaigns, seconds, number + 1, cores[0], Path(scratch))
        else:
            samples = [
                campaign.run(each, seconds, number + 1, cores, Path(scratch, str(place)))
                for place, each in enumerate(campaigns)
            ]
    return dict(zip(order, samples))


def measure(label: str, plan: Plan, seconds: int, rounds: int, cores: list[int]) -> Row:
    row = plan.row
    row.conditions = {"rounds": f"{rounds} of {seconds} s", **row.conditions, **describe_machine()}
    row.columns = {column: [] for column in plan.campaigns}
    for number in range(rounds):
        for column, sample in run_round(plan, number, seconds, cores).items():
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
        "ClosureX": baseline.describe(ROOT),
        "AFL++": first_match(r"afl-fuzz\+\+([\w.]+)", "afl-fuzz", "-h"),
        "Linux": platform.release(),
        "CPU": first_match(r"model name\s*: (.+)", "cat", "/proc/cpuinfo"),
        "cores": str(os.cpu_count()),
        "files on": first_match(r"(\S+)\s*$", "df", "--output=fstype", gettempdir()),
        "pid namespace": "yes" if namespace.launcher() else "not allowed",
        "date": date.today().isoformat(),
    }
