"""Some kernels refuse writes to code through /proc/self/mem. Runs are sealed there all the same."""

import errno

import pytest

from support.forkserver import ForkServer
from support.sealing import check_sealed

RUNS = 60
AT_AN_ADDRESS = f"pwrite64:3>{4 << 20}"


@pytest.mark.parametrize("env", [{}, {"CLOSUREX_SEED": "1"}], ids=["plain", "seeded"])
def test_hooks_are_installed_another_way(env, program, deny, tmp_path):
    def campaign(attempt):
        with ForkServer(program("input-size"), ["@@"], tmp_path / str(attempt), env,
                        launcher=deny(errno.EIO, AT_AN_ADDRESS)) as server:
            for size in range(RUNS):
                assert server.run(b"x" * 1000 * size).outcome == f"exit {size}"
            return server.final_stats()

    check_sealed(campaign, 0.9 * RUNS)
