"""Harnesses written for AFL++ or libFuzzer run unchanged, each input from clean state."""

import os

import pytest

from afl_support import HANG_LIMIT, afl_file, found, run_tool
from support import paths
from support.build import BuildError, compile_program
from support.forkserver import ForkServer

SCRIPT, FINDINGS = "a b c a e v b f a", found("a b e f", crashes="c v")
SERVER_STARTS = 2  # afl-fuzz may start the target once more, to learn the size of its map


def check(campaign, set_up_once=True):
    campaign.check_runs()
    assert campaign.findings() == FINDINGS
    assert campaign.in_place()
    if set_up_once:
        assert 1 <= len(campaign.notes("set-up")) <= SERVER_STARTS


@pytest.mark.parametrize("flags, args", [
    ("-DDEFERRED", ""),
    ("-DDEFERRED", "@@"),
    ("-DLOOP=1000", ""),
    ("-DLOOP=1000", "@@"),
    ("-DDEFERRED -DLOOP=2", ""),
    ("-DDEFERRED -DSHARED_INPUT", ""),
    ("-DDEFERRED -DLOOP=1000 -DSHARED_INPUT", ""),
])
def test_afl_macros(build, scripted, flags, args):
    target = build("harness.c", *flags.split())
    check(scripted([target, *args.split()], SCRIPT), set_up_once="DEFERRED" in flags)


@pytest.mark.parametrize("flags, variables", [
    ("-DDEFERRED", "AFL_DEFER_FORKSRV"),
    ("-DLOOP=1000", "AFL_PERSISTENT"),
    ("-DDEFERRED -DLOOP=1000", "AFL_DEFER_FORKSRV AFL_PERSISTENT"),
])
def test_harness_announced_by_the_environment(build, scripted, flags, variables):
    target = build("harness.c", "-DUNMARKED", *flags.split())
    campaign = scripted([target], SCRIPT, env=dict.fromkeys(variables.split(), "1"))
    check(campaign, set_up_once="DEFERRED" in flags)


@pytest.mark.parametrize("variant", [
    ("harness.c", "-DDEFERRED", "-DLOOP=1000", "-DSHARED_INPUT"),
    ("libfuzzer.c", "-fsanitize=fuzzer"),
], ids=["macros", "libfuzzer"])
class TestPersistentHarness:
    def test_without_the_binary_check(self, build, scripted, variant):
        env = {"AFL_SKIP_BIN_CHECK": "1"}
        check(scripted([build(*variant)], SCRIPT, env=env), set_up_once=False)

    def test_hang(self, build, scripted, variant):
        campaign = scripted([build(*variant)], "a h b", options=HANG_LIMIT)
        campaign.check_runs()
        assert campaign.findings() == found("a b", hangs="h")

    def test_crash_exit_code(self, build, scripted, variant):
        campaign = scripted([build(*variant)], "a e b f a", env={"AFL_CRASH_EXITCODE": "42"})
        assert campaign.findings() == found("a b f", crashes="e")


def test_plain_persistent_mode_fails_these_checks(build, tmp_path):
    """The checks above can tell: under AFL++'s own loop, the second input finds stale state."""
    (tmp_path / "in").mkdir()
    for name in "ab":
        (tmp_path / "in" / name).write_text(name)
    (tmp_path / "journal").write_text("")
    run_tool(tmp_path, "afl-showmap", "-i", "in", "-o", "maps", "--",
             build("harness.c", "-DLOOP=1000", reference=True), env={"JOURNAL": "journal"})
    assert "stale" in (tmp_path / "journal").read_text()


def test_sanitize_fuzzer(build, scripted):
    check(scripted([build("libfuzzer.c", "-fsanitize=fuzzer")], SCRIPT))


@pytest.mark.parametrize("engine", ["-fsanitize=fuzzer", "libAFLDriver.a"])
def test_compiled_then_linked_as_oss_fuzz_does(build, scripted, tmp_path, engine):
    def link(reference, **env):
        unit = build("libfuzzer.c", "-c", "-fsanitize=fuzzer-no-link", reference=reference, **env)
        return compile_program(unit, tmp_path / "target",
                               engine if engine[0] == "-" else afl_file(engine),
                               compiler=paths.AFL_CXX if reference else paths.CXX, env=env)

    try:
        link(reference=True)
        env = {}
    except BuildError:  # Newer AFL++ leaves clang's hooks in, which only a sanitizer defines
        env = {"AFL_USE_ASAN": "1"}
    check(scripted([link(reference=False, **env)], SCRIPT))


def test_address_sanitizer_sees_past_the_input(build, scripted):
    target = build("libfuzzer.c", "-fsanitize=fuzzer", AFL_USE_ASAN="1")
    campaign = scripted([target], "a-long-input r b o a-long-input")
    campaign.check_runs()
    assert campaign.findings() == found("a-long-input b", crashes="r o")


def test_address_sanitizer_leaves_room_whatever_the_layout(build, tmp_path):
    target = build("libfuzzer.c", "-fsanitize=fuzzer", AFL_USE_ASAN="1")
    for _ in range(int(os.environ.get("LAYOUTS", 20))):
        with ForkServer(target, [], tmp_path, {"CLOSUREX_MODE": "strict"}) as server:
            assert server.run(b"a").outcome == "exit 0"


def test_loop_stays_clean_when_the_machine_cannot_restore_in_place(build, tmp_path):
    with ForkServer(build("racer.c"), [], tmp_path, launcher=["prlimit", "--fsize=2048"]) as server:
        outcomes = [server.run(data).outcome for data in (b"a", b"a", b"e", b"a", b"a")]
        assert "forking for each run" in server.stderr()
    assert outcomes == ["exit 0", "exit 0", "exit 42", "exit 0", "exit 0"]


@pytest.mark.parametrize("variant", [("program.c",), ("libfuzzer.c", "-fsanitize=fuzzer")],
                         ids=["program", "libfuzzer"])
def test_leak_is_a_crash_of_the_input_that_leaked(build, scripted, variant):
    campaign = scripted([build(*variant, AFL_USE_LSAN="1")], "a l b a")
    campaign.check_runs()
    assert campaign.findings() == found("a b", crashes="l")


def test_libfuzzer_harness_replays_files(build, tmp_path):
    target = build("libfuzzer.c", "-fsanitize=fuzzer")
    for text, status in (("a", 0), ("c", -6), ("e", 42)):
        (tmp_path / "input").write_text(text)
        assert run_tool(tmp_path, target, "input").returncode == status
