"""Runs that are served without the kernel give the fork server's results, and so do those that
turn out to need it."""

import errno
import random

import pytest

from support.build import IS_OLD_GLIBC
from support.forkserver import ForkServer
from support.sealing import check_sealed
from support.switches import SEALING, is_off

from .sequences import observed

RUNS = 300
ROUTES = {"file": ["@@"], "stdin": []}


def draw_input(rng, odd_share):
    steps = [(rng.randrange(200), rng.randrange(256)) for _ in range(rng.randrange(12))]
    if rng.random() < odd_share:
        steps.insert(rng.randint(0, len(steps)), (rng.randrange(200, 256), rng.randrange(256)))
    return b"".join(map(bytes, steps))


def play(binary, args, folder, inputs, env=None, launcher=()):
    with ForkServer(binary, args, folder, env, launcher=launcher) as server:
        runs = [observed(server.run(data)) for data in inputs]
        server.hang_up()
        return runs, server


def compare(program, flags, args, folder, inputs, env=None, name="file-calls", launcher=()):
    plain = program(name, *flags, reference=True)
    expected, _ = play(plain, args, folder / "fork", inputs)
    runs, server = play(program(name, *flags), args, folder / "ours", inputs, env, launcher)
    for data, run, right in zip(inputs, runs, expected, strict=True):
        assert run == right, data.hex(" ", 2)
    return server.final_stats()


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("flags, env", [
    ([], {}), ([], {"CLOSUREX_SNAPSHOT": "main"}), ([], {"CLOSUREX_CHECK": "1"}),
    (["-static"], {}), (["-fsanitize=address"], {}),
    pytest.param(["-pthread"], {}, marks=pytest.mark.skipif(
        not IS_OLD_GLIBC, reason="only before glibc 2.34 has libpthread wrappers of its own")),
], ids=["late", "main", "checked", "static", "asan", "libpthread"])
def test_plain_calls_stay_sealed(program, seed, tmp_path, route, flags, env):
    rng = random.Random(seed)
    inputs = [draw_input(rng, 0) for _ in range(RUNS // 2)]
    check_sealed(lambda attempt: compare(program, flags, ROUTES[route], tmp_path / str(attempt),
                                         inputs, env), 0.9 * len(inputs))


@pytest.mark.parametrize("route", ROUTES)
def test_a_broken_seal_leaves_no_trace(program, seed, tmp_path, route):
    """Sealing pauses after failures, so each odd step comes early in a campaign of its own."""
    rng, broken = random.Random(seed), set()
    for kind in range(210, 224):
        odd = draw_input(rng, 0) + bytes([kind, 9]) + draw_input(rng, 0)
        inputs = [b"", odd, *(draw_input(rng, 0.1) for _ in range(RUNS // 14))]
        stats = compare(program, [], ROUTES[route], tmp_path / str(kind), inputs)
        if int(stats["seals_broken"]):
            broken.add(kind % 14)
    assert broken >= {0, 1, 2, 4, 5, 7, 8, 11} or is_off(*SEALING)


@pytest.mark.parametrize("flags, env, missing", [
    ([], {}, None), ([], {"CLOSUREX_SNAPSHOT": "main"}, None), ([], {"CLOSUREX_CHECK": "1"}, None),
    (["-static"], {}, None), (["-fsanitize=address"], {}, None),
    (["-fsanitize=address"], {}, "pkey_alloc"), (["-fsanitize=address"], {}, "pkey_mprotect"),
], ids=["late", "main", "checked", "static", "asan", "asan-no-keys", "asan-unusable-keys"])
def test_a_heap_kept_in_place_cannot_be_told_from_a_new_one(program, deny, seed, tmp_path, flags,
                                                            env, missing):
    """Each odd step follows enough sealed runs to leave pages, and keys, for it to meet."""
    rng = random.Random(seed)
    launcher = deny(errno.ENOSYS, missing) if missing else ()
    kinds = range(200, 203 if "-fsanitize=address" in flags else 208)
    odd_steps = [*((kind, []) for kind in kinds), (201, ["early"]), (208, ["early"])]
    for number, (kind, args) in enumerate(odd_steps):
        inputs = [bytes([0, 101, 0, 102]) + draw_input(rng, 0) for _ in range(40)]
        inputs[37:37] = [bytes([0, 101, kind, 101]) + draw_input(rng, 0)]

        def campaign(attempt):
            return compare(program, flags, args, tmp_path / f"{number}-{attempt}", inputs, env,
                           "heap-calls", launcher)

        check_sealed(campaign, 35)
