"""Results stay right while the target's pages are swapped out, between runs or during them."""

import contextlib
import os
import re
import threading
import time
from pathlib import Path

import pytest

from support.forkserver import ForkServer
from support.processes import wait_for

from .sequences import Batch

RUNS = 24


@pytest.fixture
def group(request):
    parent = request.config.getoption("--cgroup")
    if not parent or not Path(parent, "memory.reclaim").exists():
        pytest.skip("needs --cgroup, with control groups v2 and Linux 5.19")
    if len(Path("/proc/swaps").read_text().splitlines()) < 2:
        pytest.skip("the machine has no swap")
    folder = Path(parent, f"closurex-swap-{os.getpid()}")
    folder.mkdir()
    yield folder
    wait_for(lambda: not (folder / "cgroup.procs").read_text(), "the target to end")
    folder.rmdir()


def swap_out(group):
    with contextlib.suppress(BlockingIOError):  # there is never that much
        (group / "memory.reclaim").write_text("1G")


@contextlib.contextmanager
def swapping_out(group):
    def work():
        pause = 0.0
        while not done.wait(pause):
            start = time.monotonic()
            swap_out(group)
            pause = 4 * (time.monotonic() - start)  # so that runs get on, however slow the machine

    done, thread = threading.Event(), threading.Thread(target=work)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


def pages_swapped_in():
    return int(re.search(r"^pswpin (\d+)", Path("/proc/vmstat").read_text(), re.MULTILINE)[1])


@pytest.mark.parametrize("when", ["between-runs", "at-any-moment"])
def test_swapped_out(when, group, program, seed, tmp_path):
    plain, ours = (program("operations", "-lm", reference=kind) for kind in (True, False))
    batch = Batch.draw(f"{seed}/{when}", RUNS, only_memory=True)
    expected = batch.play(plain, tmp_path / "fork")
    launcher = ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$1"', group]
    runs, before = [], pages_swapped_in()
    with (ForkServer(ours, [], tmp_path / "ours", batch.start_up | batch.scope,
                     launcher=launcher) as server,
          swapping_out(group) if when == "at-any-moment" else contextlib.nullcontext()):
        for index, data in enumerate(batch.inputs):
            if index % 3 == 1:
                swap_out(group)
            runs.append(server.run(data))
        stats = server.final_stats()
    batch.check_same(plain, runs, expected)
    assert pages_swapped_in() - before > 10 * RUNS
    if when == "between-runs":  # each time may cost a runner, but not the later ones too
        assert int(stats["runs_in_place"]) >= RUNS / 3, stats["replaced_by"]
