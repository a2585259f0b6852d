"""The table of optimisations: each name in CLOSUREX_DISABLE is switched off in turn."""

from __future__ import annotations

import re
import subprocess
from dataclasses import dataclass, replace
from functools import partial
from typing import Callable

from bench import habits, plans, sql_seeds, worst_cases
from bench.builds import Target, clean_environment
from bench.campaign import Campaign
from bench.errors import BenchError
from bench.plans import Plan, Planner
from bench.results import CLOSUREX, EVERYTHING_ON

SHARED_STATEMENTS = 90


@dataclass(frozen=True)
class Workload:
    campaign: Callable[[Planner], Campaign]
    # The optimisations that should matter here.
    names: str


def real(name: str) -> Callable[[Planner], Campaign]:
    return lambda planner: planner.on_corpus("closurex", name)


def on_heap(name: str, mebibytes: int, texts: list[str], planner: Planner) -> Campaign:
    target = planner.builder.target("closurex", "workload")
    campaign = Campaign([target.program, str(mebibytes), "@@"], planner.words("small"))
    return planner.replaying(campaign, planner.inputs(name, texts))


def shared_prefix(planner: Planner) -> Campaign:
    """Scripts that differ only in their last statement."""
    lines = sql_seeds.script(0).splitlines()
    scripts = ["\n".join([*lines[:SHARED_STATEMENTS], last]) for last in lines[SHARED_STATEMENTS:]]
    inputs = planner.inputs("prefix", scripts)
    target = planner.builder.target("closurex", "sqlite")
    return planner.replaying(Campaign(target.command, inputs, [], {"CLOSUREX_SEED": "1"}), inputs)


def idle_thread(planner: Planner) -> Campaign:
    target = planner.builder.target("closurex", habits.HABITS["idle-thread"].build)
    campaign = Campaign(target.command, target.seeds, ["-t", "1000"], {"HABIT": "idle-thread"})
    return planner.replaying(campaign, target.seeds)


BLOCKS = [f"block {number}" for number in range(100)]
WORKLOADS = {
    "giftext": Workload(
        real("giftext"), "hooks sealing fault-counting shared-input late-pid avx2"
    ),
    "bsdtar": Workload(real("bsdtar"), "hooks late-snapshot block-cache prefault"),
    "dwarfdump": Workload(real("dwarfdump"), "sealing block-cache"),
    "xmllint-asan": Workload(
        real("xmllint-asan"),
        "hooks sealing keys block-cache fault-counting avx2 prefault asan-globals",
    ),
    "md4c-fuzzer": Workload(real("md4c-fuzzer"), "quiet-runs tripwire fault-counting late-pid"),
    "tiffcp": Workload(real("tiffcp"), "drafts"),
    "tcpdump": Workload(real("tcpdump"), "file-copies"),
    "hot-set": Workload(partial(on_heap, "hot-set", 2, ["dirty"]), "avx2"),
    "wandering": Workload(partial(on_heap, "wandering", 64, BLOCKS), "hot-cooling"),
    "mapping": Workload(partial(on_heap, "mapping", 16, ["map"]), "prefault"),
    "one-dirty": Workload(lambda p: plans.after_dirty_run(p).campaigns["after it"], "hot-cooling"),
    "crash": Workload(lambda p: worst_cases.plan(p, "crash").campaigns[CLOSUREX], "forking"),
    "usage": Workload(lambda p: worst_cases.plan(p, "usage").campaigns[CLOSUREX], "forking"),
    "idle-thread": Workload(idle_thread, "sleeping-threads"),
    "prefix": Workload(shared_prefix, "prefix-cache"),
}


def names_in_refusal(message: str) -> list[str]:
    found = re.search(r"not one of: ([\w-]+(?:, [\w-]+)*)", message)
    if not found:
        raise BenchError("the runtime lists no names for CLOSUREX_DISABLE; run make first")
    return found[1].split(", ")


def known_names(target: Target) -> list[str]:
    """The runtime has the only list, and shows it when it refuses a name."""
    done = subprocess.run(
        [target.program],
        env=clean_environment() | {"CLOSUREX_DISABLE": "?"},
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    return names_in_refusal(done.stderr)


def names_for_row(row: str, known: list[str], asked: list[str]) -> list[str]:
    """An optimisation that no row expects is tried in every row, so that none goes unmeasured."""
    for name in asked:
        if name not in known:
            raise BenchError(f"no optimisation is named {name!r}; choose from: {' '.join(known)}")
    expected = {name for workload in WORKLOADS.values() for name in workload.names.split()}
    own = WORKLOADS[row].names.split()
    return asked or [name for name in known if name in own or name not in expected]


def plan(planner: Planner, row: str) -> Plan:
    known = known_names(planner.builder.target("closurex", "workload"))
    campaign = WORKLOADS[row].campaign(planner)
    campaigns = {EVERYTHING_ON: campaign}
    for name in names_for_row(row, known, planner.optimisations):
        campaigns[name] = replace(campaign, settings=campaign.settings | {"CLOSUREX_DISABLE": name})
    return Plan(campaigns, sliced=True)
