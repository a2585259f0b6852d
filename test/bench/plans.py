"""Says which campaigns make up a row of each table, and builds what they need."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Callable

from bench import baseline, corpus, memory, namespace
from bench.builds import Builder, Target
from bench.campaign import Campaign
from bench.errors import BenchError
from bench.results import BASELINE, CLOSUREX, FORK, INSIDE, OUTSIDE, PERSISTENT, Row
from support.paths import MUTATOR, ROOT

KINDS = {FORK: "afl", PERSISTENT: "persistent", CLOSUREX: "closurex"}
ASAN = "-asan"
POLICIES = ("none", "balanced", "aggressive", "upper-quartile")
NO_MUTATOR = "no mutator"
SQL_DICTIONARY = ROOT / "harness-template" / "sqlite" / "sql.dict"


@dataclass
class Plan:
    """The campaigns to run in turns, and the row that gets their samples."""

    campaigns: dict[str, Campaign]
    row: Row = field(default_factory=lambda: Row({}))
    # Whether the campaigns, which must be replaying, run side by side in slices of time.
    sliced: bool = False


@dataclass
class Planner:
    builder: Builder
    replay_mutator: Path
    scratch: Path
    cores: list[int]
    # The optimisations to switch off in every row; if none, each row has its own.
    optimisations: list[str] = field(default_factory=list)

    def replaying(self, campaign: Campaign, inputs: Path) -> Campaign:
        """The same campaign, running only `inputs`, in turn, after its seeds."""
        settings = {
            "AFL_CUSTOM_MUTATOR_LIBRARY": str(self.replay_mutator),
            "AFL_CUSTOM_MUTATOR_ONLY": "1",
            "AFL_DISABLE_TRIM": "1",
            "AFL_FAST_CAL": "1",
            "BENCH_REPLAY": str(inputs),
        }
        return replace(campaign, options=["-t", "10000"], settings=campaign.settings | settings)

    def inputs(self, name: str, texts: list[str]) -> Path:
        """A folder with one input for each text."""
        folder = self.scratch / f"inputs-{name}"
        folder.mkdir(exist_ok=True)
        for number, text in enumerate(texts):
            (folder / f"{number:02}").write_text(text + "\n")
        return folder

    def words(self, *words: str) -> Path:
        """A folder with one input for each word, for a program that does what its input says."""
        return self.inputs("-".join(words), list(words))

    def corpus(self, name: str) -> Path:
        target = self.builder.target("closurex", name)
        return corpus.fixed_corpus(target, self.builder.cache / "corpus" / name, self.cores)

    def build(self, kind: str, row: str) -> Target:
        """The target of a row that is named after its recipe, with or without -asan."""
        name = row.removesuffix(ASAN)
        return self.builder.target(kind + row.removeprefix(name), name)

    def on_corpus(self, kind: str, row: str) -> Campaign:
        inputs = self.corpus(row.removesuffix(ASAN))
        return self.replaying(Campaign(self.build(kind, row).command, inputs), inputs)


def program(planner: Planner, name: str, suffix: str = "") -> Plan:
    targets = {
        column: planner.builder.target(kind + suffix, name) for column, kind in KINDS.items()
    }
    seeds = targets[FORK].seeds
    campaigns = {column: Campaign(target.command, seeds) for column, target in targets.items()}
    return Plan(campaigns, Row({}, source=targets[FORK].source))


def judged_program(planner: Planner, name: str) -> Plan:
    plan = program(planner, name)
    judge = plan.campaigns[FORK].command
    plan.campaigns = {column: replace(each, judge=judge) for column, each in plan.campaigns.items()}
    return plan


def program_on_corpus(planner: Planner, name: str, suffix: str = "") -> Plan:
    plan = program(planner, name, suffix)
    inputs = planner.corpus(name)
    commands = {column: campaign.command for column, campaign in plan.campaigns.items()}
    plan.row.agreement = corpus.agreement(commands[FORK], commands, inputs, planner.scratch)
    for column, command in commands.items():
        plan.campaigns[column] = planner.replaying(Campaign(command, inputs), inputs)
    return plan


def harness(planner: Planner, name: str) -> Plan:
    stock, ours = planner.builder.target("afl", name), planner.builder.target("closurex", name)
    campaigns = {
        # The driver's argument is the number of inputs that one child serves.
        FORK: Campaign([stock.program, "-1"], stock.seeds),
        PERSISTENT: Campaign(stock.command, stock.seeds),
        CLOSUREX: Campaign(ours.command, stock.seeds),
    }
    return Plan(campaigns, Row({}, source=stock.source))


def against_baseline(planner: Planner, name: str) -> Plan:
    campaigns = {
        BASELINE: planner.on_corpus("baseline", name),
        CLOSUREX: planner.on_corpus("closurex", name),
    }
    assert planner.builder.baseline
    conditions = {BASELINE: baseline.describe(planner.builder.baseline)}
    return Plan(campaigns, Row({}, conditions, planner.build("closurex", name).source), sliced=True)


def in_namespace(planner: Planner, name: str) -> Plan:
    if not namespace.launcher():
        raise BenchError("unshare can make no pid namespace here; leave out the table 'namespace'")
    inside = planner.on_corpus("closurex", name)
    campaigns = {OUTSIDE: replace(inside, in_namespace=False), INSIDE: inside}
    return Plan(campaigns, Row({}, source=planner.build("closurex", name).source), sliced=True)


def with_rollback(planner: Planner, name: str) -> Plan:
    real = planner.on_corpus("closurex", name)
    undone = replace(real, settings=real.settings | {"CLOSUREX_FILES": "rollback"})
    row = Row({}, source=planner.build("closurex", name).source)
    return Plan({"real files": real, "rollback": undone}, row, sliced=True)


def workload(planner: Planner, target: Target, mebibytes: int, word: str) -> Campaign:
    campaign = Campaign([target.program, str(mebibytes), "@@"], planner.words("small"))
    return planner.replaying(campaign, planner.words(word))


def large_heap(planner: Planner) -> Plan:
    target = planner.builder.target("closurex", "workload")
    small, large = (workload(planner, target, size, "small") for size in (1, 1024))
    own = memory.peak_kib([*large.command[:-1], str(next(large.seeds.iterdir()))])
    campaigns = {"1 MiB": small, "1 GiB": replace(large, measure_memory=True)}
    return Plan(campaigns, Row({}, own_memory_kib=own))


def against_fork_server(planner: Planner, mebibytes: int, word: str) -> Plan:
    campaigns = {}
    for column in (FORK, CLOSUREX):
        target = planner.builder.target(KINDS[column], "workload-deferred")
        campaigns[column] = workload(planner, target, mebibytes, word)
    return Plan(campaigns)


def after_dirty_run(planner: Planner) -> Plan:
    small = against_fork_server(planner, 100, "small").campaigns[CLOSUREX]
    after = replace(small, seeds=planner.words("small", "dirty"))
    return Plan({"with none before": small, "after it": after})


def two_instances(planner: Planner, column: str, sandboxed: bool = False) -> Plan:
    one = replace(against_fork_server(planner, 1, "small").campaigns[column], sandboxed=sandboxed)
    return Plan({"one": one, "two": replace(one, instances=2)})


def in_sandbox(planner: Planner) -> Plan:
    plain = against_fork_server(planner, 1, "small").campaigns[CLOSUREX]
    return Plan({"plain afl-fuzz": plain, "closurex fuzz": replace(plain, sandboxed=True)})


# Each case compares its second column with its first.
SCALING: dict[str, tuple[str, Callable[[Planner], Plan]]] = {
    "heap": ("small runs, by start-up heap", large_heap),
    "dirty": ("every run dirties 100 MiB", lambda p: against_fork_server(p, 100, "dirty")),
    "after-dirty": ("small runs, and a run that dirties 100 MiB", after_dirty_run),
    "cores": ("instances of ClosureX, one to a core", lambda p: two_instances(p, CLOSUREX)),
    "cores-fork": ("instances of the fork server", lambda p: two_instances(p, FORK)),
    "cores-fuzz": ("instances under closurex fuzz", lambda p: two_instances(p, CLOSUREX, True)),
    "sandbox": ("one instance, without and with its sandbox", in_sandbox),
}


def scaling(planner: Planner, name: str) -> Plan:
    return SCALING[name][1](planner)


def policies(planner: Planner, name: str) -> Plan:
    target = planner.builder.target("closurex", name)
    # Trimming a seed of this length would take up most of a short campaign.
    common = {"AFL_DISABLE_TRIM": "1", "CLOSUREX_SEED": "1"}
    plain = Campaign(target.command, target.seeds, ["-x", str(SQL_DICTIONARY)], common)
    mutator = {"AFL_CUSTOM_MUTATOR_LIBRARY": str(MUTATOR), "AFL_CUSTOM_MUTATOR_ONLY": "1"}
    campaigns = {NO_MUTATOR: plain}
    for policy in POLICIES:
        settings = common | mutator | {"CLOSUREX_POLICY": policy}
        campaigns[policy] = replace(plain, settings=settings)
    return Plan(campaigns, Row({}, source=target.source))


def cache_cost(planner: Planner, name: str) -> Plan:
    """The seeds in turn: each begins with another statement, so the cache never hits."""
    target = planner.builder.target("closurex", name)
    cached = planner.replaying(Campaign(target.command, target.seeds), target.seeds)
    uncached = replace(cached, settings=cached.settings | {"CLOSUREX_SNAPSHOT": "main"})
    return Plan({"cache off": uncached, "cache on": cached}, Row({}, source=target.source))
