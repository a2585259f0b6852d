"""closurex.h: under every compiler, in every framing, with and without a fuzzer."""

import os
import random
import subprocess
from pathlib import Path

import pytest
from framings import FRAMINGS, frame, split
from support import paths
from support.build import compile_program
from support.forkserver import ForkServer

PROGRAMS = Path(__file__).parent / "programs"
STRICT = ["-Wall", "-Wextra", "-Wconversion", "-Wshadow", "-Werror"]


def build_printer(folder, compiler, *flags):
    output = folder / "print-messages"
    subprocess.run([compiler, f"-I{paths.INCLUDE}", *STRICT, *flags, PROGRAMS / "print-messages.c",
                    PROGRAMS / "other-unit.c", "-o", output], check=True)
    return output


def run_alone(command, data, framing="lines"):
    return subprocess.run(command, input=data, capture_output=True,
                          env={**os.environ, "CLOSUREX_MESSAGES": framing})


def printed(messages):
    return "".join(f"[{message.hex()}]\n" for message in messages).encode()


@pytest.fixture(scope="module")
def printer(tmp_path_factory):
    return build_printer(tmp_path_factory.mktemp("printer"), paths.CC)


@pytest.mark.parametrize("compiler, flags", [
    ("gcc", ["-std=c89", "-pedantic"]), ("g++", ["-x", "c++", "-std=c++98", "-O2"]),
    (paths.AFL_CC, ["-std=c99"]), (paths.CXX, ["-x", "c++", "-O0"])],
    ids=["gcc", "g++", "afl-clang-fast", "closurex-c++"])
def test_files_share_one_cursor_under_any_compiler(tmp_path, compiler, flags):
    done = run_alone([build_printer(tmp_path, compiler, *flags)], b"a\n\nbc\nd")
    assert (done.returncode, done.stdout) == (0, printed([b"a\n", b"\n", b"bc\n", b"d"]))


@pytest.mark.parametrize("framing", FRAMINGS)
def test_any_bytes_are_a_sequence(printer, tmp_path, framing):
    dice = random.Random(framing)

    def noise(most):
        return bytes(dice.choices(b"\0\0\0\1\2\r\naab\xff", k=dice.randrange(most)))

    inputs = [b"", *(frame(framing, [noise(6) for _ in range(dice.randrange(4))]) + noise(12)
                     for _ in range(60))]
    with ForkServer(printer, [], tmp_path, {"CLOSUREX_MESSAGES": framing}) as server:
        for data in inputs:
            assert server.run(data).stdout == printed(split(framing, data)), data
    for data in inputs[:8]:
        assert run_alone([printer], data, framing).stdout == printed(split(framing, data)), data


def test_standard_input_may_be_large(printer):
    messages = [b"x" * 300_000 + b"\n", b"y" * 300_000]
    assert run_alone([printer], b"".join(messages)).stdout == printed(messages)


@pytest.mark.parametrize("framing", [
    "line", "lines2", "delimiter:", r"delimiter:\x0", "delimiter:\\", "delimiter:" + "x" * 17,
    "length:", "length:u", "length:u16", "length:u8le", "length:u64le", "length:u32bex"])
def test_bad_framing_is_refused(printer, framing):
    done = run_alone([printer], b"a\n", framing)
    assert (done.returncode, done.stdout) == (78, b"")
    assert done.stderr.startswith(b"closurex: ") and b"CLOSUREX_MESSAGES" in done.stderr


@pytest.mark.parametrize("asked, given", [(7, 7), (23, 1), (86, 1)])
def test_ending_a_run_is_never_a_crash(printer, tmp_path, asked, given):
    with ForkServer(printer, [str(asked)], tmp_path) as server:
        assert [server.run(b"a").outcome for _ in range(2)] == [f"exit {given}"] * 2


def test_only_a_call_of_snapshot_defers_the_start(printer, tmp_path):
    unit = compile_program(PROGRAMS / "other-unit.c", tmp_path / "unit.o", "-c", "-O0",
                           f"-I{paths.INCLUDE}")
    assert b"SIG_AFL_DEFER" not in unit.read_bytes()
    assert b"SIG_AFL_DEFER" in printer.read_bytes()


def test_asan_sees_a_read_past_a_message(tmp_path):
    program = compile_program(PROGRAMS / "overread.c", tmp_path / "overread", "-fsanitize=address",
                              f"-I{paths.INCLUDE}")
    with ForkServer(program, [], tmp_path, {"CLOSUREX_MESSAGES": "length:u8"}) as server:
        for second in (b"", b"12345678", b"123"):
            assert server.run(frame("length:u8", [b"one"])).outcome == "exit 0"
            data = frame("length:u8", [b"one", second, b"three"])
            assert server.run(data).outcome == "signal SIGABRT"
        assert server.stderr().count("ERROR: AddressSanitizer: heap-buffer-overflow") == 3


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_framing_adds_no_edges(tmp_path, level):
    program = compile_program(PROGRAMS / "count-messages.c", tmp_path / "count", level,
                              f"-I{paths.INCLUDE}")
    with ForkServer(program, [], tmp_path) as server:
        maps = [server.run(data).coverage for data in (b"\n\n", b"a" * 99 + b"\nb", b"\n")]
    assert maps[0] == maps[1] != maps[2]
