"""In a pid namespace pids are small and look like any number. Nothing else may differ there."""

import pytest

from support.forkserver import ForkServer
from support.namespaces import in_pid_namespace
from support.switches import needs_on

from .case import Case
from .trial import Trial

CHECKED = {"CLOSUREX_CHECK": "1"}


@pytest.mark.parametrize("name", ["harness-loop-id-kept", "proc-children-left", "start-pid-kept"])
def test_case_in_a_pid_namespace(name, seed, tmp_path):
    case = Case.load(name)
    for variant in case.words("variants"):
        trial = Trial(case, seed, tmp_path / variant, variant)

        def campaign():
            trial.campaign("auto")
            assert not trial.failures

        in_pid_namespace(campaign)


def test_a_stored_small_pid_is_the_runs_own(program, tmp_path):
    binary = program("small-numbers")

    def campaign():
        with ForkServer(binary, ["store"], tmp_path) as server:
            for data in [b"0", b"0", b"a"] * 10:
                assert server.run(data).outcome == ("exit 0" if data == b"0" else "signal SIGABRT")

    in_pid_namespace(campaign)


@needs_on("late-snapshot")
def test_numbers_that_only_look_like_the_pid_do_not_hold_the_snapshot_back(program, tmp_path):
    binary = program("small-numbers")

    def place(folder):
        with ForkServer(binary, [], tmp_path / folder, CHECKED) as server:
            assert all(server.run(b"0").outcome == "exit 0" for _ in range(20))
            stats = server.final_stats()
        return stats["snapshot"], stats["snapshot_reason"]

    def same_place():
        assert place("inside") == outside

    outside = place("outside")
    assert outside[0] == "late"
    in_pid_namespace(same_place)
