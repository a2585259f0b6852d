"""Output folders that the tests write themselves, and what `closurex status` makes of them."""

import json

from command_line import closurex

# As the first release wrote them, without times.
FIGURES = dict(format_version=1, start_time=1000, last_update=2000, target="/gone", mode="in-place",
               mode_reason="", input="shared-memory", snapshot="late", snapshots=1,
               snapshot_reason="stopped by openat: it opens the input", runs=1000,
               runs_in_place=990, runs_replaced=10, runs_forked=0, replaced_by="crash=3 setuid=7",
               hot_pages=12, dirty_pages=4.5, a_later_key="is ignored")


def timed(program=0, restoring=0, watched=0, new_processes=0, forked=0):
    """The keys for these mean times of a run, in microseconds."""
    return dict(micros_program=1000 * program, micros_restoring=1000 * restoring,
                micros_watched=1000 * watched, micros_new_processes=1000 * new_processes,
                micros_forked_run=forked, input_read="yes", threads_lost=0)


def write_stats(path, figures):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(f"{key:<18}: {value}\n" for key, value in figures.items()
                            if value is not None))


def instance(folder, fuzzer=(), **changes):
    write_stats(folder / "fuzzer_stats", {"start_time": 1000, "last_update": 2000, **dict(fuzzer)})
    write_stats(folder / "closurex_stats", {**FIGURES, **changes})
    return folder


def described(folder):
    [found] = json.loads(closurex("status", "--json", folder).stdout)["instances"]
    return found


def text_lines(*arguments, cwd=None):
    return [" ".join(line.split())
            for line in closurex("status", *arguments, cwd=cwd).stdout.splitlines()]
