"""Incremental snapshots are a cache: whatever the inputs share, each run gives what it gives alone.

TEST_SEED and TEST_ROUNDS make the property test another or a longer one.
"""

import json
import os
import random
import subprocess
from functools import partial
from pathlib import Path

import pytest
from caching import run_until_cached
from support import paths
from support.build import compile_program
from support.forkserver import ForkServer
from support.processes import wait_for
from support.switches import PREFIX_CACHE, is_off, needs_on

SOURCE = Path(__file__).parent / "programs" / "sequence.c"
# The letters are sequence.c's.
MEMORY, OWN_DESCRIPTORS, OLD_DESCRIPTORS, PROCESS = "mmMf", "opserrwwc", "WRAP", "uh"
ANYTHING = MEMORY + OWN_DESCRIPTORS + OLD_DESCRIPTORS + PROCESS
BATCH = 60


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(SOURCE, tmp_path_factory.mktemp("sequence") / "sequence",
                           f"-I{paths.INCLUDE}")


@pytest.fixture(scope="module")
def compare(tmp_path_factory, program):
    """Runs inputs with the cache, and for reference under AFL++'s fork server, which starts before
    main so that its runs share no descriptor. Edges are those of a snapshot that stays put."""
    plain = compile_program(SOURCE, tmp_path_factory.mktemp("plain") / "sequence",
                            f"-I{paths.INCLUDE}", "-DFORK_BEFORE_MAIN", reference=True)
    return partial(compare_runs, program, plain)


def messages(dice, letters, count):
    return "".join(f"{dice.choice(letters)}{'.' * dice.randrange(5)}\n" for _ in range(count))


def run(server, text):
    """Ends a run that hangs once it says so, since a timeout would depend on the machine's load."""
    output = server.folder / ".stdout"
    size_before = output.stat().st_size
    pid = server.begin(text.encode())
    endings = [line[0] for line in text.splitlines() if line[:1] in ("q", "X", "H")]
    if endings[:1] != ["H"]:
        return server.finish(pid)
    wait_for(lambda: output.read_bytes()[size_before:].endswith(b"hanging\n"), "the run to hang")
    return server.finish(pid, timeout=0)


def compare_runs(program, plain, folder, inputs, **settings):
    arguments = [str(SOURCE)]
    with ForkServer(program, arguments, folder / "cache", settings) as cached, \
            ForkServer(plain, arguments, folder / "fork") as forked, \
            ForkServer(program, arguments, folder / "root", {"CLOSUREX_SNAPSHOT": "main"}) as root:
        outcomes = set()
        for text in inputs(cached) if callable(inputs) else inputs:
            got, expected = run(cached, text), run(forked, text)
            assert (got.outcome, got.stdout) == (expected.outcome, expected.stdout), text
            if got.outcome != "timeout":
                assert got.coverage == run(root, text).coverage, text
            outcomes.add(got.outcome)
        assert cached.stderr() == ""
        return cached.final_stats(), outcomes


def random_inputs(dice, rounds):
    for _ in range(rounds):
        letters = dice.choice([ANYTHING, ANYTHING, MEMORY + OWN_DESCRIPTORS, OLD_DESCRIPTORS])
        prefix = messages(dice, letters, dice.randrange(20, 50))
        for _ in range(BATCH):
            yield prefix + messages(dice, ANYTHING * 2 + "qXH", dice.randrange(6)) + dice.choice(
                ["", "", "cut off"])
        cut = dice.randrange(len(prefix))
        yield from (prefix, prefix[:-1], prefix[:-1] + "more\n", prefix[:cut], "")
        yield from [prefix[:cut] + f"\n{dice.choice('XH')}\n" + prefix[cut:]] * 8


def test_random_sequences(compare, tmp_path):
    dice = random.Random(int(os.environ.get("TEST_SEED", 1)))
    rounds = int(os.environ.get("TEST_ROUNDS", 8))
    stats, outcomes = compare(tmp_path, random_inputs(dice, rounds))
    assert outcomes >= {"exit 0", "signal SIGABRT", "timeout"}
    assert int(stats["cache_hits"]) > 0 or is_off(*PREFIX_CACHE)


@needs_on(*PREFIX_CACHE)
@pytest.mark.parametrize("steps", ["m", "or", "pw", "sww", "ew", "WAP"])
def test_a_prefix_with_descriptors_is_cached(compare, tmp_path, steps):
    prefix = "".join(f"{letter}\n" for letter in steps + "." * 40)

    def inputs(server):
        run_until_cached(server, prefix.encode())
        for number in range(20):
            yield f"{prefix}{'.' * number}\nr\nr\nR\nP\nc\nw\n"

    stats, _ = compare(tmp_path, inputs, CLOSUREX_CHECK="1")
    assert stats["snapshot"] == "message" and int(stats["cache_hits"]) > 0


@needs_on(*PREFIX_CACHE)
def test_verify_finds_no_difference_with_the_cache_in_use(program, tmp_path):
    dice = random.Random(1)
    prefix = messages(dice, MEMORY + OWN_DESCRIPTORS + PROCESS, 60)
    (tmp_path / "corpus").mkdir()
    for number in range(BATCH):
        suffix = messages(dice, MEMORY + OWN_DESCRIPTORS + "X", 3)
        (tmp_path / "corpus" / str(number)).write_text(f"{prefix}.{number}\n{suffix}")
    done = subprocess.run([paths.CLOSUREX, "verify", "-i", "corpus", "-t", "20000", "--json",
                           "--", program, SOURCE], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    report = json.loads(done.stdout)
    assert report["same"] == BATCH and report["runtime"]["cache_hits"] > 0
