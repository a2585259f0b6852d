"""The list of tables: their rows, how a row is planned, and how the table is printed."""

from __future__ import annotations

from dataclasses import dataclass
from functools import partial
from typing import Callable

from bench import daemons, habits, markdown, optimisations, plans, worst_cases
from bench.errors import BenchError
from bench.results import Results, Table

PROGRAMS = tuple(
    "bsdtar djpeg dwarfdump freetype giftext libbpf libpcap md4c xmllint zlib".split()
)
HARNESSES = ("jsoncpp-fuzzer", "libbpf-fuzzer", "libxml2-fuzzer", "md4c-fuzzer")
# These keep threads, or set up on first use.
LAZY_HARNESSES = ("mbedtls-fuzzer", "ndpi-fuzzer", "usrsctp-fuzzer")
EVERYDAY = ("jq", "mujs", "objdump", "tcpdump", "tiffcp", "xz")
UNDER_ASAN = tuple(name + plans.ASAN for name in PROGRAMS)
# The table that needs a second tree.
AGAINST = "against"


@dataclass(frozen=True)
class Definition:
    title: str
    rows: tuple[str, ...]
    seconds: int
    plan: Callable[[plans.Planner, str], plans.Plan]
    render: Callable[[Table], list[str]]
    rounds: int = 3


def duels(
    title: str, plan: Callable[[plans.Planner, str], plans.Plan], groups: dict[str, tuple[str, ...]]
) -> Definition:
    """A table of two columns that run side by side, with a mean for each group of rows."""
    rows = tuple(name for names in groups.values() for name in names)
    return Definition(title, rows, 1, plan, partial(markdown.duels, labels={}, groups=groups), 5)


TABLES = {
    "programs": Definition("Programs", PROGRAMS, 3, plans.judged_program, markdown.judged),
    "asan": Definition(
        "Programs under ASan",
        PROGRAMS,
        3,
        partial(plans.program, suffix=plans.ASAN),
        markdown.campaigns,
    ),
    "corpus": Definition("A fixed corpus", PROGRAMS, 1, plans.program_on_corpus, markdown.replays),
    "corpus-asan": Definition(
        "A fixed corpus under ASan",
        PROGRAMS,
        1,
        partial(plans.program_on_corpus, suffix=plans.ASAN),
        markdown.replays,
    ),
    "harnesses": Definition(
        "libFuzzer harnesses", HARNESSES + LAZY_HARNESSES, 3, plans.harness, markdown.campaigns
    ),
    "habits": Definition(
        "Habits of harnesses",
        tuple(habits.HABITS),
        3,
        habits.plan,
        partial(markdown.pairs, labels=habits.LABELS),
    ),
    "everyday": Definition("Everyday programs", EVERYDAY, 4, plans.judged_program, markdown.judged),
    "daemons": Definition("Daemons", daemons.DAEMONS, 4, daemons.plan, daemons.render),
    "namespace": duels(
        "In a pid namespace", plans.in_namespace, {"programs": PROGRAMS, "everyday": EVERYDAY}
    ),
    "rollback": duels("With files rolled back", plans.with_rollback, {"everyday": EVERYDAY}),
    "worst": Definition(
        "Worst cases",
        tuple(worst_cases.CASES),
        1,
        worst_cases.plan,
        partial(markdown.duels, labels=worst_cases.LABELS, groups={}),
        rounds=5,
    ),
    "optimisations": Definition(
        "What each optimisation is worth",
        tuple(optimisations.WORKLOADS),
        1,
        optimisations.plan,
        markdown.optimisations,
        rounds=5,
    ),
    "scaling": Definition(
        "Scaling",
        tuple(plans.SCALING),
        2,
        plans.scaling,
        partial(markdown.pairs, labels={name: case[0] for name, case in plans.SCALING.items()}),
    ),
    "policies": Definition("Snapshot policies", ("sqlite",), 6, plans.policies, markdown.policies),
    "cache": Definition(
        "The prefix cache with no shared prefixes",
        ("sqlite",),
        2,
        plans.cache_cost,
        partial(markdown.pairs, labels={}),
    ),
    AGAINST: duels(
        "Against another commit",
        plans.against_baseline,
        {"programs": PROGRAMS, "ASan": UNDER_ASAN, "harnesses": HARNESSES},
    ),
}


def select(tables: list[str], names: list[str], against: bool = False) -> list[tuple[str, str]]:
    """The (table, row) pairs to run. A name given with no table means its first table only."""
    if tables and against != (AGAINST in tables):
        raise BenchError(f"the option --against and the table {AGAINST!r} need each other")
    wanted = dict.fromkeys(tables or (name for name in TABLES if against == (name == AGAINST)))
    pairs = [(table, row) for table in wanted for row in TABLES[table].rows]
    if not names:
        return pairs
    chosen = []
    for name in dict.fromkeys(names):
        matches = [pair for pair in pairs if pair[1] == name]
        if not matches:
            known = " ".join(dict.fromkeys(row for _, row in pairs))
            raise BenchError(f"no row is named {name!r}; choose from: {known}")
        chosen += matches if tables else matches[:1]
    return chosen


def report(results: Results) -> str:
    """Every table that has results, as Markdown."""
    lines = []
    for name, definition in TABLES.items():
        table = {row: results[name][row] for row in definition.rows if row in results.get(name, {})}
        if table:
            lines += [f"### {definition.title}", "", *definition.render(table), ""]
            lines += [*markdown.notes(table), ""]
    return "\n".join(lines)
