"""A connection that is served from memory gives what a real one gives, however far it gets.

TEST_SEED and TEST_ROUNDS make the property tests other or longer ones.
"""

import difflib
import os
import random

import pytest

from caching import run_until_cached
from connecting import own_network, served, sockets
from support.switches import PREFIX_CACHE, SEALING, needs_on, switched_off

IN_MEMORY, BREAKING = "pPsedrvfm39++wWtTklzaoEOLnqFKGD" * 3 + "cxX", "BbbCQ"
STYLES = ["tcp:80", "tcp:80 six edges", "unix:s", "udp:53 datagrams source",
          "udp:53 six datagrams edges", "unix:s datagrams"]
SEED, ROUNDS = os.environ.get("TEST_SEED", "1"), int(os.environ.get("TEST_ROUNDS", "1"))


@pytest.fixture(autouse=True)
def in_own_network():
    with own_network():
        yield


def messages(dice, orders, count):
    return "".join("".join(dice.choices(orders, k=dice.randrange(5))) + "\n" for _ in range(count))


def compare(folder, style, inputs, prefix=""):
    """Returns the stats of the runs that began in memory. With a seed the exchange is printed."""
    found = {}
    for tier, disabled in ("real", {"sealing"}), ("memory", set()):
        env = {"CLOSUREX_SEED": "1",
               "CLOSUREX_DISABLE": ",".join({"forking", *disabled, *switched_off()})}
        with served(folder / tier, style, program=sockets(), env=env) as server:
            server.run(b"")  # the first is never sealed
            if prefix and not disabled:
                run_until_cached(server, prefix.encode())
            found[tier] = [server.run(text.encode()) for text in inputs]
            stats = server.final_stats()
    for text, real, run in zip(inputs, found["real"], found["memory"]):
        lines = ([*each.stdout.decode().splitlines(), each.outcome] for each in (real, run))
        difference = "\n".join(difflib.unified_diff(*lines, "real", "memory", lineterm=""))
        assert not difference, f"{text[:200]!r}\n{difference}"
        assert run.coverage == real.coverage, text
    return stats


@needs_on(*SEALING)
@pytest.mark.parametrize("style", STYLES)
def test_random_calls_give_what_the_kernel_gives(tmp_path, style):
    dice = random.Random(SEED + style)
    inputs = [messages(dice, IN_MEMORY + BREAKING * dice.randrange(3), dice.randrange(6))
              for _ in range(100 * ROUNDS)]
    stats = compare(tmp_path, style, inputs)
    assert int(stats["runs_sealed"]) > len(inputs) / 5
    assert int(stats["seals_broken"]) > len(inputs) / 20


@needs_on(*SEALING)
def test_what_memory_does_not_hold_goes_to_the_client(tmp_path):
    inputs = ["w\n" + "." * 20000 + "\nw\n", "w\n@connection 2\nw\n", "c\nw\n@connection 1\nw\n",
              "w" * 100 + "\nw\n", "eE3\n+++++\n+\n", "eU\n+\n+\n+\n"]
    assert compare(tmp_path, "tcp:80", inputs)["seals_broken"] == str(len(inputs))


@needs_on(*PREFIX_CACHE, *SEALING)
@pytest.mark.parametrize("style, prefix", [("tcp:80", "eEnK+S\nwo+\n"), ("unix:s", "+Sw\n"),
                                           ("udp:53 datagrams", "+St\nr\n")])
def test_skipping_a_prefix_changes_no_result(tmp_path, style, prefix):
    dice = random.Random(SEED + style)
    inputs = [prefix + "+t\n" + messages(dice, IN_MEMORY + BREAKING, 2) for _ in range(30)]
    inputs += [prefix, prefix[:-1] + "+\n", "+t\n", prefix + "+t\n"]
    assert int(compare(tmp_path, style, inputs, prefix + "+t\n")["cache_hits"]) > 20
