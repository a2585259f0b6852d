"""The mutator, called as afl-fuzz calls it. test_server.py has it under the real afl-fuzz."""

import ctypes
import os
import random
import subprocess
import sys
from collections import Counter
from ctypes import POINTER, byref, c_char_p, c_size_t, c_uint, c_void_p

import pytest
from framings import FRAMINGS, frame, split
from support import paths

BATCH = 500
MESSAGES = [b"message %d\n" % number for number in range(40)]
ENTRY = b"".join(MESSAGES)
SIGNATURES = {
    "init": (c_void_p, [c_void_p, c_uint]),
    "deinit": (None, [c_void_p]),
    "queue_get": (ctypes.c_uint8, [c_void_p, c_char_p]),
    "queue_new_entry": (ctypes.c_uint8, [c_void_p, c_char_p, c_char_p]),
    "fuzz_count": (c_uint, [c_void_p, c_char_p, c_size_t]),
    "fuzz": (c_size_t, [c_void_p, c_char_p, c_size_t, POINTER(c_void_p), c_char_p, c_size_t,
                        c_size_t]),
    "init_trim": (ctypes.c_int32, [c_void_p, c_char_p, c_size_t]),
    "trim": (c_size_t, [c_void_p, POINTER(c_void_p)]),
    "post_trim": (ctypes.c_int32, [c_void_p, ctypes.c_uint8]),
}


class Mutator:
    def __init__(self):
        library = ctypes.CDLL(str(paths.MUTATOR))
        self.functions = {name: ctypes.CFUNCTYPE(result, *arguments)(
            (f"afl_custom_{name}", library)) for name, (result, arguments) in SIGNATURES.items()}
        self.context = self.functions["init"](None, 1)

    def call(self, name, *arguments):
        return self.functions[name](self.context, *arguments)

    def visit(self, entry=ENTRY, number=0, other=None, max_size=1 << 20):
        assert self.call("queue_get", b"out/queue/id:%06d,orig:seed" % number)
        output = c_void_p()
        for _ in range(self.call("fuzz_count", entry, len(entry))):
            size = self.call("fuzz", entry, len(entry), byref(output), other, len(other or b""),
                             max_size)
            assert output.value, "afl-fuzz gives up on a null buffer"
            yield ctypes.string_at(output, size)

    def trim(self, entry, keeps_coverage):
        output, step, tries = c_void_p(), 0, 0
        steps = self.call("init_trim", entry, len(entry))
        while step < steps:
            size = self.call("trim", byref(output))
            tried = ctypes.string_at(output, size)
            entry = tried if keeps_coverage(tried) else entry
            step, tries = self.call("post_trim", keeps_coverage(tried)), tries + 1
        return entry, tries


@pytest.fixture
def mutator(monkeypatch):
    made = []

    def make(policy="", framing="lines"):
        monkeypatch.setenv("CLOSUREX_POLICY", policy)
        monkeypatch.setenv("CLOSUREX_MESSAGES", framing)
        made.append(Mutator())
        return made[-1]

    yield make
    for one in made:
        one.call("deinit")


def held(outputs):
    """How many of ENTRY's messages all these outputs start with."""
    return os.path.commonprefix([ENTRY, *outputs]).count(b"\n")


def boundaries(mutator, visits):
    return [held(list(mutator.visit())[:BATCH]) for _ in range(visits)]


def test_default_holds_three_quarters_or_more(mutator):
    assert set(boundaries(mutator(), 60)) == set(range(30, 40))


def test_none_holds_nothing(mutator):
    assert set(boundaries(mutator("none"), 5)) == {0}


def test_balanced_prefers_the_second_half(mutator):
    picked = boundaries(mutator("balanced"), 250)
    assert 0.62 < sum(boundary >= 20 for boundary in picked) / 250 < 0.82  # 0.72 in the long run
    assert 5 < picked.count(0) < 25  # 13


def test_aggressive_steps_back_and_wraps_round_for_each_entry(mutator):
    aggressive, steps = mutator("aggressive"), []
    for _ in range(5):
        outputs = list(aggressive.visit(number=7))
        steps += [held(outputs[start:start + 50]) for start in range(0, BATCH, 50)]
        assert held(list(aggressive.visit(number=100 + len(steps)))[:50]) == 39
    assert steps == [*range(39, -1, -1), *range(39, 29, -1)]


def test_aggressive_stays_while_it_finds(mutator):
    aggressive, outputs = mutator("aggressive"), []
    for run, output in enumerate(aggressive.visit()):
        outputs.append(output)
        if run % 40 == 0:
            aggressive.call("queue_new_entry", b"new", b"old")
    assert held(outputs[:BATCH]) == 39


def test_every_message_of_the_prefix_is_mutated_some_of_the_time(mutator):
    default = mutator()
    first_changed = {held([output]) for _ in range(40) for output in default.visit()}
    assert first_changed >= set(range(40))


def test_whole_messages_and_bytes_are_mutated(mutator):
    none = mutator("none")
    seen = {output for _ in range(10) for output in none.visit(b"a\nb\nc\n", other=b"x\ny\n")}
    assert {b"a\nc\n", b"a\nb\nb\nc\n", b"c\nb\na\n", b"a\ny\nb\nc\n", b"a\nx\ny\n"} <= seen
    assert len({output for output in seen if output[:2] + output[3:] == b"a\n\nc\n"}) > 5


@pytest.mark.parametrize("framing", FRAMINGS)
def test_framing_survives_mutation(mutator, framing):
    entry = frame(framing, [b"text %d" % number for number in range(12)])
    originals = set(split(framing, entry))
    kept = Counter(len(originals & set(split(framing, output)))
                   for output in mutator("none", framing).visit(entry))
    assert sum(runs for intact, runs in kept.items() if intact >= 4) > 0.95 * sum(kept.values())


@pytest.mark.parametrize("framing", ["lines", "length:u8", "length:u32be"])
def test_any_entry_is_taken_and_the_size_limit_kept(mutator, framing):
    dice, default = random.Random(1), mutator(framing=framing)
    for size in (0, 1, 2, 3, 5, 60, 1000):
        outputs = list(default.visit(dice.randbytes(size), other=dice.randbytes(9), max_size=1000))
        assert 0 < max(map(len, outputs)) <= 1000


def test_trimming_drops_whole_messages_in_few_runs(mutator):
    default = mutator()
    assert default.trim(b"a\nb\nc\nd", lambda tried: b"b\n" in tried) == (b"b\n", 4)
    trimmed, tries = default.trim(ENTRY, lambda tried: MESSAGES[7] in tried)
    assert (trimmed, tries) == (b"".join(MESSAGES[6:9]), 14)


def run_mutator(code, *arguments, **settings):
    """In a process of its own, whose command line stands for afl-fuzz's."""
    command = [sys.executable, "-Bc", f"from test_mutator import *; {code}", *arguments]
    return subprocess.run(command, capture_output=True,
                          env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **settings})


def test_dictionaries_of_afl_fuzz_are_used(tmp_path):
    (tmp_path / "words").write_text('# "COMMENT"\nname="Q\\x00\\"@R"\nlow@1="LOW"\nhigh@2="HIGH"\n')
    (tmp_path / "folder").mkdir()
    (tmp_path / "folder" / "token").write_bytes(b"FILED")
    (tmp_path / "target").write_text('"TARGET"\n')
    output = run_mutator("sys.stdout.buffer.write(b''.join(Mutator().visit()))",
                         "-x", f"{tmp_path}/words@1", f"-x{tmp_path}/folder",
                         "--", "-x", tmp_path / "target").stdout
    tokens = [b'Q\0"@R', b"LOW", b"FILED", b"COMMENT", b"HIGH", b"TARGET"]
    assert [token for token in tokens if token in output] == tokens[:3]


@pytest.mark.parametrize("name", ["CLOSUREX_POLICY", "CLOSUREX_MESSAGES"])
def test_bad_settings_are_refused(name):
    done = run_mutator("Mutator()", **{name: "fast"})
    assert done.returncode == 78
    assert done.stderr.startswith(f"closurex: {name} must be".encode())
