"""The benchmark's statistics, results file, tables and chart, on made-up samples."""

import shutil
import sqlite3
import subprocess
from xml.etree import ElementTree

import pytest

from bench import baseline, chart, optimisations, results, sql_seeds, summary, tables
from bench.campaign import Reading, speed_between
from bench.errors import BenchError
from bench.measure import order_of_round
from bench.results import BASELINE, CLOSUREX, EVERYTHING_ON, FORK, PERSISTENT, Row, Sample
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
    orders = ["".join(order_of_round(list("abc"), number)) for number in range(4)]
    assert orders == ["abc", "bca", "cab", "abc"]


def test_table_has_medians_spread_ratios_and_both_means():
    report = tables.report(example())
    assert cells(report, "giftext")[:5] == ["1,000 ±20%", "4,000", "8,000", "8.00", "2.00"]
    assert cells(report, "zlib")[1] == "64,000 †"
    assert cells(report, "geometric mean")[3:5] == ["**4.00**", "**0.25**"]
    assert cells(report, "the 1 where persistent mode works")[3:5] == ["**8.00**", "**2.00**"]


def test_own_work_is_a_runs_own_time_over_the_time_from_one_run_to_the_next():
    ours = rounds(8000, closurex_stats={"runs": "1000", "micros_program": "50000"})
    report = tables.report({"programs": {"zlib": row(rounds(1000), rounds(4000), ours)}})
    assert cells(report, "zlib")[5] == "40%"
    assert cells(tables.report(example()), "zlib")[5] == "-"


def test_edges_are_compared_as_the_fork_servers_build_has_counted_them():
    def counted(*counts):
        return [Sample(1000, 100, 5, edges_reached=count) for count in counts]

    measured = row(counted(90, 100, 110), [Sample(error="server died")], counted(150))
    report = tables.report({"everyday": {"jq": measured}}).partition("edges reached")[2]
    assert cells(report, "jq") == ["100 ±10%", "-", "150", "1.50", "-"]
    assert cells(report, "geometric mean of edges")[3:] == ["**1.50**", "**-** (0 of 1)"]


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


def duel(before, after):
    return Row({BASELINE: rounds(*before), CLOSUREX: rounds(*after)})


def test_columns_that_ran_side_by_side_are_compared_round_by_round():
    # The medians of the speeds are equal, but two rounds of three are a tenth slower.
    report = tables.report({"against": {"zlib": duel((1000, 2000, 3000), (900, 2000, 2700))}})
    assert cells(report, "zlib")[:3] == ["2,000 ±50%", "2,000 ±45%", "0.90 ±6%"]


def test_each_group_of_rows_has_its_own_mean_which_counts_failures():
    table = {
        "zlib": duel((100, 100), (200, 200)),
        "md4c": duel((100, 100), (800, 800)),
        "zlib-asan": duel((100, 100), (40, 60)),
        "md4c-asan": duel((100, 100), (100, 100)),
    }
    table["md4c-asan"].columns[BASELINE][1] = Sample(error="server died")
    report = tables.report({"against": table})
    assert cells(report, "geometric mean, programs")[2] == "**4.000** ±0.0%"
    assert cells(report, "geometric mean, ASan")[2] == "**0.500** ±20.0% (1 of 2)"
    assert cells(report, "md4c-asan")[:3] == ["fails", "100 ±0%", "-"]
    assert "harnesses" not in report


def test_a_worst_case_shows_how_many_runs_stayed_in_place():
    ours = rounds(500, closurex_stats={"runs": "400", "runs_in_place": "100"})
    report = tables.report({"worst": {"crash": Row({FORK: rounds(1000), CLOSUREX: ours})}})
    assert cells(report, "`crash`: crashes") == ["1,000", "500", "0.50", "25.0%"]


def test_an_optimisation_is_worth_its_best_row():
    table = {
        "giftext": Row({EVERYTHING_ON: rounds(900), "hooks": rounds(600), "keys": rounds(900)}),
        "bsdtar": Row({EVERYTHING_ON: rounds(300), "hooks": rounds(100)}),
    }
    report = tables.report({"optimisations": table})
    assert cells(report, "`hooks`") == ["1.50", "3.00", "**3.00**"]
    assert cells(report, "`keys`") == ["1.00", "", "**1.00**"]


def test_the_runtime_decides_which_optimisations_there_are():
    refusal = "closurex: CLOSUREX_DISABLE is '?', which is not one of: hooks, avx2, brand-new\n"
    known = optimisations.names_in_refusal(refusal)
    assert optimisations.names_for_row("hot-set", known, []) == ["avx2", "brand-new"]
    assert optimisations.names_for_row("prefix", known, []) == ["brand-new"]
    assert optimisations.names_for_row("prefix", known, ["hooks"]) == ["hooks"]
    with pytest.raises(BenchError, match="no optimisation is named 'keys'"):
        optimisations.names_for_row("prefix", known, ["keys"])
    with pytest.raises(BenchError, match="lists no names"):
        optimisations.names_in_refusal("")


def test_another_commit_is_compared_only_when_asked_for():
    assert "against" not in dict(tables.select([], []))
    assert {table for table, _ in tables.select([], [], against=True)} == {"against"}
    assert tables.select([], ["md4c"], against=True) == [("against", "md4c")]
    for names, against in ((["against"], False), (["asan"], True)):
        with pytest.raises(BenchError, match="need each other"):
            tables.select(names, [], against)


def test_a_baseline_must_be_a_commit_or_a_built_tree(tmp_path):
    with pytest.raises(BenchError, match="run make there first"):
        baseline.built_tree(str(tmp_path), tmp_path)
    with pytest.raises(BenchError, match="neither a folder nor a commit"):
        baseline.built_tree("--no such thing", tmp_path)
    assert not list(tmp_path.iterdir())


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
