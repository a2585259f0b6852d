"""A short campaign under the real afl-fuzz. The tests of other systems run it there."""

from support import paths
from support.build import cached_program
from support.fuzzer import fuzz

SOURCE = paths.ROOT / "harness-template" / "command-line" / "calculator.c"


def test_a_campaign_is_restored_in_place_and_finds_paths(tmp_path):
    campaign = fuzz(tmp_path, [cached_program(SOURCE), "@@"], seeds=[b"1 2 + 3 *"], execs=3000,
                    env={"CLOSUREX_MODE": "strict"})
    stats = campaign.closurex_stats()
    assert int(stats["runs_in_place"]) > int(stats["runs"]) / 2 > 500
    assert len(campaign.saved("queue")) > 5
