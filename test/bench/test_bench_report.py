"""The benchmark's statistics, results file, tables and chart, on made-up samples."""

import shutil
import sqlite3
import subprocess
from xml.etree import ElementTree

import pytest

from bench import chart, results, sql_seeds, summary, tables
from bench.campaign import Reading, speed_between
from bench.errors import BenchError
from bench.measure import turns
from bench.results import CLOSUREX, FORK, PERSISTENT, Row, Sample
from support.paths import TESTS


def rounds(*speeds, stability=100.0, edges=500, **fields):
    return [Sample(speed, stability, edges, **fields) for speed in speeds]


def row(fork, persistent, closurex, **fields):
    return Row({FORK: fork, PERSISTENT: persistent, CLOSUREX: closurex}, **fields)


def example():
    sound = row(rounds(900, 1000, 1300), rounds(4000), rounds(8000))
    broken = row(rounds(1000), rounds(64000, edges=20), rounds(2000))
    return {"programs": {"giftext": sound, "zlib": broken}}


def cells(report, name):
    (line,) = [line for line in report.splitlines() if line.startswith(f"| {name} |")]
    return [cell.strip() for cell in line.split("|")[2:-1]]


def run_bench(*arguments):
    return subprocess.run([TESTS / "bench" / "run", *arguments], capture_output=True, text=True)


def test_speed_leaves_out_the_runs_and_the_time_of_start_up():
    first, last = Reading({"execs_done": "800"}, 50.0), Reading({"execs_done": "3800"}, 53.0)
    assert speed_between(first, last) == 1000
    with pytest.raises(BenchError, match="no run was timed"):
        speed_between(last, last)


def test_each_column_goes_first_once():
    order = "".join(column for _, column in turns(list("abc"), 3))
    assert order == "abc" + "bca" + "cab"


def test_table_has_medians_spread_ratios_and_both_means():
    report = tables.report(example())
    assert cells(report, "giftext")[:5] == ["1,000 ±20%", "4,000", "8,000", "8.00", "2.00"]
    assert cells(report, "zlib")[1] == "64,000 †"
    assert cells(report, "geometric mean")[3:5] == ["**4.00**", "**0.25**"]
    assert cells(report, "the 1 where persistent mode works")[3:5] == ["**8.00**", "**2.00**"]


def test_one_failed_round_voids_the_cell_and_is_named():
    data = example()
    data["programs"]["zlib"].columns[CLOSUREX].append(Sample(error="server died"))
    report = tables.report(data)
    assert cells(report, "zlib")[2:5] == ["fails †", "-", "-"]
    assert cells(report, "geometric mean")[3] == "**8.00** (1 of 2)"
    assert "- zlib, ClosureX: server died" in report


def test_a_fallback_to_forking_is_named():
    forked = rounds(1000, closurex_stats={"mode": "fork", "mode_reason": "no seccomp"})
    report = tables.report({"asan": {"zlib": row(rounds(1000), rounds(1000), forked)}})
    assert "ClosureX: forks for each run (no seccomp)" in report


@pytest.mark.parametrize("column", [PERSISTENT, CLOSUREX])
def test_any_column_is_broken_by_being_less_stable_than_the_fork_server(column):
    measured = row(rounds(1, stability=80), rounds(1, stability=80), rounds(1, stability=80))
    assert not summary.is_broken(measured, column)
    measured.columns[column] = rounds(1, stability=60)
    assert summary.is_broken(measured, column)


def test_policy_table_pools_cache_counts_and_compares_with_none():
    counted = [
        Sample(3000, 100, 700, closurex_stats={"cache_hits": hits, "cache_misses": "10"})
        for hits in ("10", "170")
    ]
    measured = Row({"none": rounds(1000), "balanced": counted})
    report = tables.report({"policies": {"sqlite": measured}})
    assert cells(report, "balanced")[1:3] == ["3.00", "90.0%"]
    assert cells(report, "none")[2] == "-"


def test_memory_is_compared_with_the_programs_own():
    columns = {"1 MiB": rounds(1000), "1 GiB": rounds(800, memory_kib=1100 * 1024)}
    report = tables.report({"scaling": {"heap": Row(columns, own_memory_kib=1000 * 1024)}})
    assert cells(report, "small runs, by start-up heap")[2] == "0.80"
    assert cells(report, "memory with 1 GiB, in MiB") == ["alone: 1,000", "fuzzed: 1,100", "1.10"]


def test_a_name_alone_selects_one_row():
    assert tables.select([], ["md4c"]) == [("programs", "md4c")]
    assert tables.select(["asan", "corpus"], ["md4c"]) == [("asan", "md4c"), ("corpus", "md4c")]
    with pytest.raises(BenchError, match="no row is named 'md4c'"):
        tables.select(["scaling"], ["md4c"])


def test_merging_replaces_whole_rows_and_keeps_their_conditions(tmp_path):
    old = Row({"one": rounds(1), "two": rounds(2)}, {"date": "then"})
    new = Row({"one": rounds(10), "two": rounds(19)}, {"date": "now"})
    results.save({"scaling": {"cores": old, "cores-fork": old}}, tmp_path / "results.json")
    results.save({"scaling": {"cores": new}}, tmp_path / "new.json")
    done = run_bench("--report", "--output", tmp_path, "--merge", tmp_path / "new.json")
    assert done.returncode == 0, done.stderr
    assert results.load(tmp_path / "results.json") == {"scaling": {"cores": new, "cores-fork": old}}
    assert "Conditions of cores: date now" in done.stdout
    assert "Conditions of cores-fork: date then" in (tmp_path / "tables.md").read_text()


@pytest.mark.parametrize("text", ["", "[]", '{"format_version": 2, "tables": {}}'])
def test_damaged_results_are_refused_and_left_alone(tmp_path, text):
    (tmp_path / "results.json").write_text(text)
    done = run_bench("--report", "--output", tmp_path)
    assert done.returncode == 1
    assert "as benchmark results" in done.stderr and "Traceback" not in done.stderr
    assert (tmp_path / "results.json").read_text() == text


@pytest.mark.skipif(not shutil.which("gnuplot"), reason="gnuplot is not installed")
def test_chart_labels_each_bar_with_its_ratio():
    texts = {text.strip() for text in ElementTree.fromstring(chart.draw(example())).itertext()}
    assert {"giftext", "8.0×", "zlib", "64.0×", "geometric mean", "16.0×"} <= texts


def test_sql_seeds_are_valid_and_share_no_prefix():
    scripts = [sql_seeds.script(number).splitlines() for number in range(sql_seeds.SCRIPTS)]
    assert len({lines[0] for lines in scripts}) == len(scripts)
    for lines in scripts:
        assert len(lines) == 100
        database = sqlite3.connect(":memory:")
        for line in lines:
            database.execute(line).fetchall()
        assert database.execute("SELECT count(*) FROM log").fetchone()[0] > 0
        database.close()
