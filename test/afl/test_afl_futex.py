"""The futex protocol of AFL++ 5, and timeouts that race the end of a run under any version."""

import ctypes
import os
import random
import time
from collections import Counter

import pytest

from afl_support import HANG_LIMIT, STATS, afl_version, found
from support.forkserver import MAP_BYTES, PATIENCE, ForkServer, ProtocolError, describe, libc

IDLE, RUN, DONE, EXITED = range(4)
SYS_FUTEX, FUTEX_WAIT, FUTEX_WAKE = 202, 0, 1
FUTEX_OPTION = 0x4
WORD_OFFSET = MAP_BYTES // 2
OUTCOMES = {"a": "exit 0", "u": "exit 0", "c": "signal SIGABRT", "e": "exit 42", "h": "timeout"}

needs_futex = pytest.mark.skipif(afl_version() < (5, 0), reason="the futex protocol needs AFL++ 5")


class FutexServer(ForkServer):
    """afl-fuzz 5's side of the protocol, with timeouts far shorter than its own can be."""

    def __init__(self, binary, folder):
        self.options = self.worker = 0
        super().__init__(binary, [], folder, {"AFL_CHILD_SYNC_SHM": str(WORD_OFFSET),
                                              "AFL_MAP_SIZE": str(WORD_OFFSET),
                                              "AFL_CRASH_EXITCODE": "42"})
        self.word = ctypes.c_uint32.from_address(self.coverage.address + WORD_OFFSET)

    def attempt(self, data, timeout):
        """Runs one input; returns its outcome and its output."""
        if self.worker:
            self._deliver(data)
            if self.word.value != DONE:
                raise ProtocolError("the worker ended between two runs")
            self._store(RUN)
        else:
            self.worker = self.begin(data)
        state = self._wait(timeout)
        self.killed = state is None
        if state == DONE:
            return "exit 0", self._new_stdout()
        if self.killed:
            self._store(EXITED)
            self.kill(self.worker)
        outcome = describe(self._receive("a wait status"))
        self.worker, self.word.value = 0, IDLE
        return "timeout" if self.killed else outcome, self._new_stdout()

    def _futex(self, operation, value, timeout=None):
        libc.syscall(SYS_FUTEX, ctypes.byref(self.word), operation, value, timeout)

    def _store(self, state):
        self.word.value = state
        self._futex(FUTEX_WAKE, 1)

    def _wait(self, timeout):
        deadline = time.monotonic_ns() + int(timeout * 1e9)
        while (state := self.word.value) not in (DONE, EXITED):
            if (left := deadline - time.monotonic_ns()) <= 0:
                return None
            self._futex(FUTEX_WAIT, state, (ctypes.c_long * 2)(*divmod(left, 10**9)))
        return state

    def _receive(self, what):
        word = super()._receive(what)
        if what == "options":
            self.options = word
        return word


def storm(server, runs, seed):
    """Half the runs get a limit near their own length, so that kills land around their end."""
    rng, seen, limit = random.Random(seed), Counter(), 100e-6
    for index in range(runs):
        action = rng.choices("auceh", (92, 2, 2, 2, 2))[0]
        hurried = action == "h" or rng.random() < 0.5
        data = f"{action}0-{index}".encode()
        outcome, output = server.attempt(data, rng.uniform(0, 2 * limit) if hurried else PATIENCE)
        if not (hurried and outcome == "timeout"):
            assert (outcome, output) == (OUTCOMES[action], data), f"run {index}"
        if hurried and action == "a":
            limit = min(limit * 1.02, 0.01) if outcome == "timeout" else max(limit / 1.02, 1e-6)
        seen[outcome] += 1
    return seen


@needs_futex
def test_kills_at_random_moments_get_exactly_one_answer(build, tmp_path):
    """STORM_RUNS and STORM_SEED make it a long check."""
    with FutexServer(build("racer.c"), tmp_path) as server:
        assert server.options & FUTEX_OPTION
        seen = storm(server, int(os.environ.get("STORM_RUNS", 4000)),
                     int(os.environ.get("STORM_SEED", 1)))
    assert set(seen) == set(OUTCOMES.values())


@needs_futex
def test_the_client_agrees_with_afls_own_runtime(build, tmp_path):
    with FutexServer(build("racer.c", "-DTIDY", reference=True), tmp_path) as server:
        assert server.options & FUTEX_OPTION
        for action in "aacaeaha":
            outcome, _ = server.attempt(action.encode(), 0.1 if action == "h" else PATIENCE)
            assert outcome == OUTCOMES[action]


@needs_futex
@pytest.mark.parametrize("variant, env, protocol", [
    (["harness.c", "-DLOOP=1000"], {}, "futex"),
    (["libfuzzer.c", "-fsanitize=fuzzer"], {}, "futex"),
    (["program.c"], {"AFL_PERSISTENT": "1"}, "futex"),
    (["harness.c", "-DLOOP=1000"], {"AFL_OLD_CHILD_SYNC": "1"}, "pipes"),
], ids=["loop", "libfuzzer", "program", "switched-off"])
def test_crashes_hangs_and_exit_codes(build, scripted, variant, env, protocol):
    campaign = scripted([build(*variant)], "a c b h e a f v a", options=HANG_LIMIT, until=STATS,
                        env={"AFL_CRASH_EXITCODE": "42", **env})
    campaign.check_runs()
    assert campaign.findings() == found("a b f", crashes="c e v", hangs="h")
    assert campaign.closurex_stats()["protocol"] == protocol
    assert campaign.in_place()


def test_afl_fuzz_blames_the_right_input_when_timeouts_race(build, scripted):
    """Runs end within a moment of the limit. A late or doubled answer would blame an `a`."""
    rng = random.Random(1)
    script = " ".join(f"{rng.choice('aaucc')}{rng.randrange(19000, 20100)} a0" for _ in range(100))
    campaign = scripted([build("racer.c")], script + " c0", options=["-t", "20+"], seed="a0",
                        env={"AFL_HANG_TMOUT": "5000", "AFL_FORKSRV_INIT_TMOUT": "60000"})
    assert {text[0] for text in campaign.findings().crashes} == {"c"}
    assert campaign.findings().hangs == set()
