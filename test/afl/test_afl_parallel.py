"""Instances share their finds through AFL++'s own synchronisation."""

import os

import pytest

from afl_support import Scripted
from support.processes import wait_for


def imported(campaign):
    return {path.read_text() for path in campaign.saved("queue") if "sync:" in path.name}


@pytest.mark.parametrize("second_build", ["ours", "reference"])
def test_two_instances_share_finds(build, tmp_path, second_build):
    (tmp_path / "shared").mkdir()

    def start(role, name, script, *options, reference=False, until="."):
        for other in (tmp_path / "shared").glob("*/cmdline"):
            os.utime(other, (1, 1))  # AFL++ 5 passes over an instance that began this second
        folder = tmp_path / name
        if not folder.exists():
            folder.mkdir()
            (folder / "out").symlink_to(tmp_path / "shared")
        campaign = Scripted(build, folder, [build("program.c", reference=reference), "@@"], script,
                            options=[role, name, *options], until=until,
                            env={"AFL_IMPORT_FIRST": "1"})
        campaign.instance = campaign.out / name
        return campaign

    with start("-M", "main", "a", until="stopped") as main:
        wait_for(lambda: "a" in main.findings().queue, "the main instance's find")
        wait_for((main.instance / "closurex_stats").exists, "its own closurex_stats")
        second = start("-S", "second", "b", reference=second_build == "reference").finish()
    assert imported(second) == {"a"}
    assert main.in_place() and second.in_place() == (second_build == "ours")

    # A running instance looks at the others only every few minutes; a resumed one does at once.
    main = start("-M", "main", "a", "-i", "-").finish()
    assert imported(main) == {"b"}
    assert main.notes("stale") == second.notes("stale") == []
