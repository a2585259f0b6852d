"""A run is made once, so a crash that comes by chance is reported each time that it comes."""

import ctypes

import pytest

from support.forkserver import ForkServer
from support.sealing import check_sealed

COUNTER_OFFSET = 3 << 20
RUNS = 70
ENDINGS = {"abort": "signal SIGABRT", "fault": "signal SIGSEGV", "lasts": "exit 7",
           "unknown-call": "exit 7"}


@pytest.mark.parametrize("ending", ENDINGS)
def test_every_run_that_begins_is_reported(ending, program, tmp_path):
    def campaign(attempt):
        with ForkServer(program("counted-runs"), [], tmp_path / str(attempt)) as server:
            outcomes = [server.run(ending.encode()).outcome for _ in range(RUNS)]
            assert outcomes == (["exit 0"] * 6 + [ENDINGS[ending]]) * (RUNS // 7)
            stats = server.final_stats()
            begun = ctypes.c_long.from_address(server.coverage.address + COUNTER_OFFSET)
            assert begun.value == RUNS
        return stats

    # Sealed runs are the ones that could be dropped unseen, so there must be some.
    check_sealed(campaign, RUNS / 4)
