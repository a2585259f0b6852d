"""The table of worst cases: programs that do what costs ClosureX most, against the fork server."""

from __future__ import annotations

import os
import shutil
from dataclasses import dataclass, field
from pathlib import Path

from bench.campaign import Campaign
from bench.plans import KINDS, Plan, Planner
from bench.results import CLOSUREX, FORK


@dataclass(frozen=True)
class Case:
    label: str
    # The input, which tells programs/worst.c what to do.
    word: str
    # {tree} is the folder in which the recipe ran, and {afl} that of AFL++'s libraries.
    settings: dict[str, str] = field(default_factory=dict)
    recipe: str = "worst"


CASES = {
    "clock": Case("reads its CPU clock 1,000 times", "clock"),
    "usage": Case("calls `getrusage` 10,000 times", "usage"),
    "jit": Case("changes a page's rights 1,000 times", "jit"),
    "dislocator": Case(
        "allocates 1,000 blocks under libdislocator",
        "blocks",
        {"AFL_PRELOAD": "{afl}/libdislocator.so"},
    ),
    "thread": Case("allocates 20,000 blocks in a thread", "thread"),
    "threads-left": Case("leaves two threads waiting", "leave"),
    "openmp": Case(
        "leaves two OpenMP workers running",
        "sum",
        {"OMP_NUM_THREADS": "3", "OMP_WAIT_POLICY": "passive"},
        "worst-openmp",
    ),
    "openmp-single": Case(
        "uses OpenMP with one thread", "sum", {"OMP_NUM_THREADS": "1"}, "worst-openmp"
    ),
    "child": Case("forks a child and waits for it", "child"),
    "shell": Case("runs a pipeline with `system`", "shell"),
    "dlopen": Case(
        "loads an instrumented library",
        "dlopen",
        {"LD_LIBRARY_PATH": "{tree}", "AFL_IGNORE_PROBLEMS": "1"},
    ),
    "dlopen-preloaded": Case(
        "loads one that is in `AFL_PRELOAD`", "dlopen", {"AFL_PRELOAD": "{tree}/libplugin.so"}
    ),
    "crash": Case("crashes", "crash"),
    "setuid": Case("calls `setuid` with its own user", "setuid"),
    "irreversible": Case("makes a call that cannot be undone", "irreversible"),
}
LABELS = {name: f"`{name}`: {case.label}" for name, case in CASES.items()}


def afl_libraries() -> Path:
    """AFL++'s own tree if it is run from there; otherwise lib/afl beside its bin."""
    programs = Path(os.environ.get("AFL_PATH") or Path(shutil.which("afl-fuzz") or "").parent)
    return programs if (programs / "libdislocator.so").exists() else programs.parent / "lib" / "afl"


def plan(planner: Planner, name: str) -> Plan:
    case = CASES[name]
    inputs = planner.words(case.word)
    # afl-fuzz does not start from a seed that crashes.
    seeds = planner.words("nothing") if name == "crash" else inputs
    campaigns = {}
    for column in (FORK, CLOSUREX):
        target = planner.builder.target(KINDS[column], case.recipe)
        places = {"tree": target.folder / "tree", "afl": afl_libraries()}
        settings = {key: value.format_map(places) for key, value in case.settings.items()}
        campaigns[column] = planner.replaying(Campaign(target.command, seeds, [], settings), inputs)
    return Plan(campaigns, sliced=True)
