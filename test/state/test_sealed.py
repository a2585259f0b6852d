"""Runs that are served without the kernel give the fork server's results, and so do those that
turn out to need it."""

import random

import pytest

from support.forkserver import ForkServer

from .sequences import observed

RUNS = 300
ROUTES = {"file": ["@@"], "stdin": []}


def draw_input(rng, odd_share):
    steps = [(rng.randrange(200), rng.randrange(256)) for _ in range(rng.randrange(12))]
    if rng.random() < odd_share:
        steps.insert(rng.randint(0, len(steps)), (rng.randrange(200, 256), rng.randrange(256)))
    return b"".join(map(bytes, steps))


def play(binary, args, folder, inputs, env=None):
    with ForkServer(binary, args, folder, env) as server:
        runs = [observed(server.run(data)) for data in inputs]
        server.hang_up()
        return runs, server


def compare(program, flags, args, folder, inputs, env=None):
    plain = program("file-calls", *flags, reference=True)
    expected, _ = play(plain, args, folder / "fork", inputs)
    runs, server = play(program("file-calls", *flags), args, folder / "ours", inputs, env)
    for data, run, right in zip(inputs, runs, expected, strict=True):
        assert run == right, data.hex(" ", 2)
    return server.final_stats()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("flags, env", [
    ([], {}), ([], {"CLOSUREX_SNAPSHOT": "main"}), ([], {"CLOSUREX_CHECK": "1"}),
    (["-static"], {}), (["-fsanitize=address"], {}),
], ids=["late", "main", "checked", "static", "asan"])
def test_plain_calls_stay_sealed(program, seed, tmp_path, route, flags, env):
    rng = random.Random(seed)
    inputs = [draw_input(rng, 0) for _ in range(RUNS // 2)]
    stats = compare(program, flags, ROUTES[route], tmp_path, inputs, env)
    assert int(stats["runs_sealed"]) > 0


@pytest.mark.parametrize("route", ROUTES)
def test_a_broken_seal_leaves_no_trace(program, seed, tmp_path, route):
    """Sealing pauses after failures, so each odd step comes early in a campaign of its own."""
    rng, broken = random.Random(seed), 0
    for kind in range(210, 224):
        odd = draw_input(rng, 0) + bytes([kind, 9]) + draw_input(rng, 0)
        inputs = [b"", odd, *(draw_input(rng, 0.1) for _ in range(RUNS // 14))]
        stats = compare(program, [], ROUTES[route], tmp_path / str(kind), inputs)
        broken += int(stats["seals_broken"]) > 0
    assert broken >= 12
