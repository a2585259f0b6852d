"""The table of habits: small harnesses that keep threads or set up lazily, as real ones do."""

from __future__ import annotations

from dataclasses import dataclass

from bench.campaign import Campaign
from bench.plans import ASAN, Plan, Planner
from bench.results import CLOSUREX, PERSISTENT


@dataclass(frozen=True)
class Habit:
    label: str
    # The recipe, with or without -asan.
    build: str


HABITS = {
    "idle-thread": Habit("has one idle thread", "habits-loop"),
    "table-real-input": Habit("builds a table on its first real input", "habits-fuzzer"),
    "table-any-input": Habit("builds it on any first input", "habits-fuzzer"),
    "loop-in-thread": Habit("runs `__AFL_LOOP` in a second thread", "habits-loop"),
    "pool": Habit("starts a pool of workers on first use", "habits-fuzzer"),
    "thread-per-input": Habit("starts and joins a thread, under ASan", "habits-fuzzer" + ASAN),
    "stops-itself": Habit("ends each iteration with `raise(SIGSTOP)`", "habits-loop"),
}
LABELS = {name: f"`{name}`: {habit.label}" for name, habit in HABITS.items()}


def plan(planner: Planner, name: str) -> Plan:
    settings = {"HABIT": name}
    # AFL++ 5's futex protocol takes no notice of a stop.
    if name == "stops-itself":
        settings |= {"AFL_OLD_CHILD_SYNC": "1", "AFL_IGNORE_UNKNOWN_ENVS": "1"}
    campaigns = {}
    for column, kind in ((PERSISTENT, "afl"), (CLOSUREX, "closurex")):
        target = planner.build(kind, HABITS[name].build)
        # A new process repeats the set-up, which must not count as a hang.
        campaigns[column] = Campaign(target.command, target.seeds, ["-t", "1000"], settings)
    return Plan(campaigns)
