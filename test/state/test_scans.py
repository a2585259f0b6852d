"""Common runs need no search for the pages that they wrote."""

from support.forkserver import ForkServer
from support.switches import needs_on

RUNS = 100


@needs_on("fault-counting", "hooks", "prefault")
def test_a_mapped_table_costs_no_scan(program, tmp_path):
    """It is as large as the character classes that setlocale() maps."""
    table = tmp_path / "table"
    table.write_bytes(bytes(353616))
    with ForkServer(program("mapped-table"), [str(table)], tmp_path / "out") as server:
        assert all(server.run(b"a").outcome == "exit 97" for _ in range(RUNS))
        server.hang_up()
        assert int(server.final_stats()["scans"]) < RUNS / 2


@needs_on("fault-counting", "hooks", "block-cache")
def test_a_new_page_that_some_runs_read_and_then_write_costs_no_scan(program, tmp_path):
    """It takes two faults, of which only one can be accounted for."""
    with ForkServer(program("fresh-page"), [], tmp_path, {"CLOSUREX_MODE": "strict"}) as server:
        assert all(server.run(data).outcome == "exit 0" for data in [b"m", b"-"] * RUNS)
        assert int(server.final_stats()["scans"]) < RUNS / 2
