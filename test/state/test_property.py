"""Random sequences of state-changing operations give the fork server's results.

For a long run: test/run test/state/test_property.py --sequences 1000000 --seed 2
"""

import itertools
import shutil

import pytest

from support.namespaces import in_pid_namespace

from .fates import IN_PLACE
from .sequences import Batch

BATCH_SIZE = 100
SHARDS = 4
FORKED = {"CLOSUREX_MODE": "fork"}
QUICK = [{}, {"CLOSUREX_SNAPSHOT": "late"}, {"CLOSUREX_SNAPSHOT": "main"},
         {"CLOSUREX_SNAPSHOT": "late", "AFL_PYTHON_MODULE": "makes_input_come_by_file"}]
SETTINGS = [{"CLOSUREX_CHECK": "1"}, *QUICK * 6]


def compare_batches(program, flags, seed, sequences, folder, first_setting):
    plain = program("operations", "-lm", *flags, reference=True)
    ours = program("operations", "-lm", *flags)
    fates, variety = [], []
    settings = itertools.islice(itertools.cycle(SETTINGS), first_setting, None)
    for number, env in zip(range(-(-sequences // BATCH_SIZE)), settings):
        batch = Batch.draw(f"{seed}/{number}", BATCH_SIZE, narrow=number % 3 > 0,
                           only_memory=number % 3 == 2)
        expected = batch.play(plain, folder / "fork")
        variety.append(len({run.stdout for run in expected}))
        runs = batch.check_in_place(plain, ours, expected, folder / "ours", env)
        batch.check_same_maps(plain, runs, batch.play(ours, folder / "forked", FORKED))
        fates += batch.fates(plain)
        shutil.rmtree(folder)
    assert max(variety) > BATCH_SIZE / 2, "the digests say too little"
    assert fates.count({IN_PLACE}) > len(fates) / 4, "few runs had to keep their process"


@pytest.mark.parametrize("shard", range(SHARDS - 1))
def test_sequences(shard, program, seed, request, tmp_path):
    sequences = request.config.getoption("--sequences") // SHARDS
    compare_batches(program, [], f"{seed}/{shard}", sequences, tmp_path, shard)


def test_sequences_in_a_pid_namespace(program, seed, request, tmp_path):
    """The last shard. Pids are small there, as the operations' own numbers are."""
    sequences = request.config.getoption("--sequences") // SHARDS
    in_pid_namespace(lambda: compare_batches(program, [], f"{seed}/pids", sequences, tmp_path, 3))


def test_sequences_under_asan(program, seed, request, tmp_path):
    sequences = request.config.getoption("--sequences") // 20
    compare_batches(program, ["-fsanitize=address"], f"{seed}/asan", sequences, tmp_path, 1)
