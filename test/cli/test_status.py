"""`closurex status` on output folders that are written by hand, one for each situation."""

import fcntl
import json
import os
import shutil
import subprocess
import time

import pytest

from command_line import assert_refused, build, closurex
from written_campaigns import FIGURES, described, instance, write_stats


def test_text_gives_the_snapshot_pages_and_a_cure_for_each_cause(tmp_path):
    instance(tmp_path / "out/default")
    done = closurex("status", "out", cwd=tmp_path)
    lines = [" ".join(line.split()) for line in done.stdout.splitlines()]
    assert (done.returncode, lines[0]) == (0, "out/default (finished): on the fast path")
    assert "runs 1000: 99.0% in place, 10 needed a new runner, 0 forked" in lines
    assert "snapshot after start-up; stopped by openat: it opens the input" in lines
    assert "12 hot, 4.5 changed per run" in done.stdout
    assert done.stdout.index("7 by setuid") < done.stdout.index("cure: drop privileges") \
        < done.stdout.index("3 by crash")


def test_every_cause_has_its_own_cure(tmp_path):
    causes = ("crash killed exit thread-alive child-alive dirty-pages idle-pages cpu-limit "
              "untracked-write interrupted descriptors setuid mprotect execve syscall-999 "
              "pid-in-file stopped").split()
    found = described(instance(tmp_path, replaced_by=" ".join(f"{cause}=1" for cause in causes)))
    assert len({cause["cure"] for cause in found["stats"]["replaced_by"]}) == len(causes)
    [cause] = described(instance(tmp_path, replaced_by="setuid=1"))["stats"]["replaced_by"]
    assert "changed its user" in cause["meaning"]


@pytest.mark.parametrize("changes, verdict", [
    (dict(runs_in_place=899), "slow"),
    (dict(runs=0, runs_in_place=0), "no-runs"),
    (dict(mode="fork", runs=None, runs_in_place=None, last_update=1000), "forking"),
    (dict(last_update=1500), "stale"),
])
def test_verdicts_that_fail_the_gate(tmp_path, changes, verdict):
    assert described(instance(tmp_path, **changes))["verdict"] == verdict
    assert closurex("status", tmp_path).returncode == 0
    assert closurex("status", "--min-in-place", "90", tmp_path).returncode == 1


def test_gate_judges_each_instance(tmp_path):
    instance(tmp_path / "a")
    instance(tmp_path / "b", runs_in_place=999)
    assert closurex("status", "--min-in-place", "99", tmp_path).returncode == 0
    done = closurex("status", tmp_path, "--json", "--min-in-place=99.1")
    assert (done.returncode, json.loads(done.stdout)["below"]) == (1, [str(tmp_path / "a")])


def test_figures_left_by_an_earlier_campaign_are_stale(tmp_path):
    instance(tmp_path, last_update=1990)
    os.utime(tmp_path / "closurex_stats", (1990, 1990))
    assert described(tmp_path)["verdict"] == "fast"
    (tmp_path / "fuzzer_setup").touch()
    assert described(tmp_path)["verdict"] == "stale"


def test_campaign_that_starts_within_the_second_makes_figures_stale(tmp_path):
    instance(tmp_path, last_update=int(time.time()) - 1)
    (tmp_path / "fuzzer_setup").touch()
    os.utime(tmp_path / "closurex_stats", (1990.2, 1990.2))
    os.utime(tmp_path / "fuzzer_setup", (1990.7, 1990.7))
    assert described(tmp_path)["verdict"] == "fast"  # as a copy of a finished campaign may be
    lock = os.open(tmp_path, os.O_RDONLY)
    fcntl.flock(lock, fcntl.LOCK_EX)
    found = described(tmp_path)
    os.close(lock)
    assert (found["running"], found["verdict"]) == (True, "stale")


def test_fallback_shows_reason_cure_and_log(tmp_path):
    instance(tmp_path, mode="fork", mode_reason="no seccomp", mode_cure="allow it")
    (tmp_path / "closurex.log").write_bytes(b"closurex: old\n" * 9000 + b"closurex: \xff\x1b[2J\n")
    text = closurex("status", tmp_path).stdout
    assert "reason    no seccomp\n  cure      allow it\n" in text
    assert text.endswith("log       old\n            \\xff\\x1b[2J\n")


def test_cmplog_server_is_shown_but_not_gated(tmp_path):
    write_stats(instance(tmp_path) / "closurex_stats.cmplog", {**FIGURES, "runs_in_place": 5})
    done = closurex("status", "--min-in-place", "99", tmp_path)
    assert done.returncode == 0 and "cmplog    1000: 0.5% in place" in done.stdout


def test_sanitizer_servers_are_shown_unless_they_are_an_earlier_campaigns(tmp_path):
    instance(tmp_path)
    for ending, changes in (("", dict(target="/asan", runs_in_place=5)),
                            (".1", dict(target="/msan", mode="fork", mode_reason="no seccomp")),
                            (".2", dict(target="/old", last_update=999))):
        write_stats(tmp_path / f"closurex_stats.sanitizer{ending}", {**FIGURES, **changes})
    assert [(server["file"], server["target"]) for server in described(tmp_path)["sanitizers"]] == [
        ("closurex_stats.sanitizer", "/asan"), ("closurex_stats.sanitizer.1", "/msan")]
    done = closurex("status", "--min-in-place", "99", tmp_path)
    assert done.returncode == 0 and "sanitizer /asan\n            1000: 0.5% in" in done.stdout
    assert "no seccomp" in done.stdout


def test_windows_line_ends_and_byte_order_mark(tmp_path):
    before = described(instance(tmp_path))
    path = tmp_path / "closurex_stats"
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert described(tmp_path) == before


@pytest.mark.parametrize("changes, phrase", [
    (dict(format_version=2), "has format 2"),
    (dict(format_version=None), "no line 'format_version"),
    (dict(runs=None), "no line 'runs"),
    (dict(mode="quick"), "mode is 'quick'"),
    (dict(runs="1,000"), "runs is '1,000', not a number"),
    (dict(runs=2 ** 64), "not a number"),
    (dict(dirty_pages="4,5"), "dirty_pages is '4,5'"),
    (dict(replaced_by="crash"), "no count for 'crash'"),
    (dict(watched_by="mmap=many"), "watched_by gives no count for 'mmap'"),
    (dict(micros_program="-1"), "micros_program is '-1'"),
    (dict(hot_addresses="0x1000 zz"), "hot_addresses"),
    ({"scans\x1b[0m": 1}, "is not a key"),
    (dict(target="a\0b"), "NUL bytes"),
])
def test_damaged_stats_are_refused(tmp_path, changes, phrase):
    assert_refused(closurex("status", instance(tmp_path, **changes)), "closurex_stats", phrase,
                   "Use the closurex" if "has format" in phrase else "Copy it again")


def test_globals_are_named_only_from_the_binary_that_ran(tmp_path):
    target = build("actor", tmp_path, reference=True)
    symbols = subprocess.run(["nm", target], capture_output=True, text=True, check=True).stdout
    [address] = [int(line.split()[0], 16) for line in symbols.splitlines()
                 if line.endswith(" ledger")]
    pages = " ".join(hex((address + offset) & ~4095) for offset in (8192, 4096))

    def stats(binary, start_time=int(time.time()) + 3600):
        return described(instance(tmp_path, target=binary, hot_addresses=pages,
                                  start_time=start_time))["stats"]

    assert stats(target)["hot_globals"] == [{"name": "ledger", "size": 12288, "hot_pages": 2}]
    assert "has changed" in stats(target, 1000)["hot_globals_note"]
    assert "No such file" in stats("/gone")["hot_globals_note"]
    assert "not an ELF file" in stats(__file__)["hot_globals_note"]
    subprocess.run(["strip", shutil.copy(target, tmp_path / "stripped")], check=True)
    assert "stripped" in stats(tmp_path / "stripped")["hot_globals_note"].rpartition(":")[2]
