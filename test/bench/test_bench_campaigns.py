"""The benchmark's build cache and its sliced campaigns, with the real compilers and afl-fuzz."""

import os
import shutil
import subprocess
from dataclasses import replace

import pytest

from bench import edges, namespace, plans, slices
from bench.builds import Builder, build_replay_mutator
from support.paths import BUILD


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    Builder(folder, "auto").target("closurex", "workload")
    return folder


def test_another_runtime_is_linked_with_the_same_objects(cache, tmp_path, capfd):
    for part in ("bin", "lib"):
        shutil.copytree(BUILD / part, tmp_path / "build" / part)
    runtime = tmp_path / "build" / "lib" / "closurex" / "runtime.o"
    for mark in ("first_mark", "second_mark"):
        subprocess.run(["objcopy", "--add-symbol", f"{mark}=0,global", runtime], check=True)
        target = Builder(cache, "auto", tmp_path).target("baseline", "workload")
        assert mark.encode() in (target.folder / "target").read_bytes()
        assert capfd.readouterr().err == "bench: linking baseline/workload\n"


def test_sliced_campaigns_get_figures_even_if_one_cannot_start(cache, tmp_path):
    planner = plans.Planner(Builder(cache, "auto"), build_replay_mutator(tmp_path), tmp_path, [])
    sound = plans.workload(planner, planner.builder.target("closurex", "workload"), 1, "dirty")
    crashing = replace(sound, seeds=planner.words("crash"))
    core = min(os.sched_getaffinity(0))
    failed, sample = slices.run([crashing, sound], 1, 1, core, tmp_path / "campaigns")
    assert "crash" in failed.error
    assert not sample.error
    assert sample.speed > 0 and sample.edges > 0
    assert sample.closurex_stats["mode"] == "in-place"
    if namespace.launcher():
        assert int(sample.closurex_stats["pid"]) < 10


def test_the_edges_of_a_queue_are_those_of_all_its_inputs_together(cache, tmp_path):
    planner = plans.Planner(Builder(cache, "auto"), tmp_path, tmp_path, [])
    judge = [planner.builder.target("closurex", "workload").program, "1", "@@"]
    small, twice, both = (
        edges.reached(judge, planner.words("small", *more)) for more in ([], ["small"], ["dirty"])
    )
    assert 0 < small == twice < both
