"""Random changes to files, with crashes and kills at random moments, lose nothing."""

import os
import random
import shutil
import signal
import time

import pytest

from file_trees import (CRASH, await_guardians, kill_everything, listing, plant, program,
                        random_steps, recover, serve, step, unfinished)
from support import paths
from support.build import cached_program


@pytest.fixture
def draw(request):
    return random.Random(f"{request.config.getoption('--seed')} {request.node.name}")


@pytest.fixture
def scale(request):
    return request.config.getoption("--sequences") // 2000 or 1


def outputs(binary, folder, journals, mode, inputs, is_set_up=False):
    """What the runs print. Each must find the same files, and leave them so."""
    before, found = listing(folder), []
    with serve(binary, folder, journals, mode) as server:
        set_up = {"held": None, "work": None} if is_set_up else {}  # these stay between runs
        for data in inputs:
            run = server.run(data)
            assert listing(folder) | set_up == before | set_up, list(data)
            found.append((*run.stdout.split(b"\n"), run.outcome))
        stats = server.final_stats()
    await_guardians(journals)
    assert listing(folder) == before
    assert len({lines[0] for lines in found}) == 1
    assert int(stats["files_changes"]) > len(inputs)
    assert mode == "fork" or int(stats["runs_in_place"]) > len(inputs) * 0.7, stats
    return found


@pytest.mark.parametrize("build", ["plain", "-DHELD", "-DSET_UP", "far"])
def test_every_run_finds_the_same_files_in_place_and_forked(request, tmp_path, draw, scale, build):
    journals = request.getfixturevalue("far_journals" if build == "far" else "journals")
    binary = program(*[build] * build.startswith("-"))
    plant(folder := tmp_path / "here", twins=build != "far")
    inputs = [random_steps(draw) + step(CRASH) * (draw.random() < 0.1) for _ in range(60 * scale)]
    in_place, forked = (outputs(binary, folder, journals, mode, inputs, build == "-DSET_UP")
                        for mode in ("auto", "fork"))
    for data, got, expected in zip(inputs, in_place, forked):
        assert got == expected, [list(data[at:at + 4]) for at in range(0, len(data), 4)]


@pytest.mark.parametrize("mode", ["auto", "fork"])
def test_tasks_that_race_for_the_same_names(folder, journals, draw, scale, mode):
    before = listing(folder)
    binary = cached_program(paths.TESTS / "files/programs/racers.c", "-w", "-pthread")
    with serve(binary, folder, journals, mode) as server:
        for _ in range(20 * scale):
            server.run(data := f"{draw.choice('tc')}{draw.randrange(10**6)}".encode())
            assert listing(folder) == before, data


def busy_input(draw):
    return b"".join(random_steps(draw) for _ in range(6))


def pause(draw):
    time.sleep(draw.random() ** 2 * 0.006)


@pytest.mark.parametrize("mode", ["auto", "fork"])
def test_runs_killed_at_random_moments(folder, journals, draw, scale, mode):
    before = listing(folder)
    with serve(program("-DHELD"), folder, journals, mode) as server:
        for _ in range(30 * scale):
            server.request(data := busy_input(draw))
            pause(draw)
            server.finish(server.receive_pid(), timeout=0)
            assert listing(folder) == before, list(data)


@pytest.mark.parametrize("victim", ["origin", "group", "everything"])
def test_campaigns_killed_at_random_moments(folder, journals, own_binary, draw, scale, victim):
    before = listing(folder)
    for _ in range(6 * scale):
        server = serve(own_binary, folder, journals, draw.choice(["auto", "fork"]))
        server.run(b"")
        server.request(data := busy_input(draw))
        pause(draw)
        if victim == "everything":
            kill_everything(server, own_binary, journals)
            assert unfinished(journals)
            assert recover(journals).returncode == 0
            assert not unfinished(journals)
        else:
            (os.kill if victim == "origin" else os.killpg)(server.process.pid, signal.SIGKILL)
            await_guardians(journals)
            server.close()
            assert not list(journals.glob("*.aside"))
        assert listing(folder) == before, list(data)
        shutil.rmtree(journals)
