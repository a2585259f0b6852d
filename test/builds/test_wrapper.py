"""What the wrapper adds to which commands, how it finds AFL++, and what it says."""

import os
import re
import shutil

import pytest

from support import paths
from support.twins import COUNT, MAIN, build_twins, has_runtime, run, script, symbols

AFL_CC = shutil.which(paths.AFL_CC)


@pytest.fixture
def echoing_afl(tmp_path):
    """Settings for an AFL++ whose compiler only prints its arguments."""
    script(tmp_path / "afl" / "afl-clang-fast", r'printf "%s\n" "$@"')
    return {"AFL_PATH": str(tmp_path / "afl")}


def added_by_wrapper(arguments, env, cwd=None):
    done = run(paths.CC, *arguments, env=env, cwd=cwd)
    passed = done.stdout.splitlines()
    assert passed[-len(arguments):] == arguments
    return " ".join(passed[:-len(arguments)]), done.stderr


@pytest.mark.parametrize("arguments", [
    ["-v"], ["-dumpversion"], ["-dumpmachine"], ["-print-resource-dir"], ["-E", MAIN],
    ["-M", MAIN], ["-MM", MAIN], ["-E", "-dM", "-x", "c", "-"], ["-fsyntax-only", MAIN],
    ["no-such-file.c", "-c"], ["@no-such-file", "-c"], ["--no-such-option", "-c", MAIN]], ids=str)
def test_answers_are_the_compilers(tmp_path, arguments):
    expected, actual = (run(compiler, *arguments, status=None, cwd=tmp_path)
                        for compiler in (paths.AFL_CC, paths.CC))
    assert (actual.returncode, actual.stdout, actual.stderr) == (
        expected.returncode, expected.stdout, expected.stderr)


def test_version():
    done = run(paths.CC, "--version")
    assert done.stdout == run(paths.AFL_CC, "--version").stdout
    assert re.fullmatch(r"ClosureX \d+\.\d+\.\d+, for LLVM \d+\n", done.stderr)


def test_help():
    done = run(paths.CXX, "--help")
    assert done.stdout.startswith("Usage: closurex-cc")
    assert (done.stdout + done.stderr).count("\n") > 30


@pytest.mark.parametrize("command, plugin, runtime", [
    ("a.c", True, True), ("-o -r a.o", True, True), ("-m32 -m64 a.c", True, True),
    ("-Wl,-rpath,/x,-S a.o", True, True), ("--target=x86_64-linux-gnu a.c", True, True),
    ("-c a.c", True, False), ("-shared a.o", True, False), ("-Xlinker -r a.o", True, False),
    ("-Wl,-z,now,--shared a.o", True, False), ("@shared.rsp", True, False),
    ("-Wl,@partial.rsp a.o", True, False), ("@loop.rsp -c a.c", True, False),
    ("-E -c a.c", False, False), ("-Wl,--version", False, False), ("-m32 -c a.c", False, False),
    ("--afl-noopt a.c", False, False)])
def test_what_is_added(tmp_path, echoing_afl, command, plugin, runtime):
    (tmp_path / "shared.rsp").write_text("a.o\t'-sha'red")
    (tmp_path / "partial.rsp").write_text("-r")
    (tmp_path / "loop.rsp").write_text("@loop.rsp @loop.rsp")
    added, said = added_by_wrapper(command.split(), echoing_afl, tmp_path)
    assert ("passes.so" in added, "runtime.o" in added, said) == (plugin, runtime, "")


@pytest.mark.parametrize("compiler, options", [
    (paths.CC, "-c -x c"), (paths.CXX, "-c -x c++"), (paths.CC, "-E -x c"),
    (paths.CC, "--afl-noopt -c -x c")], ids=["c", "c++", "preprocess", "plain"])
def test_header_is_found_without_an_option(tmp_path, compiler, options):
    done = run(compiler, *options.split(), "-", stdin="#include <closurex.h>", cwd=tmp_path)
    assert done.stderr == ""


@pytest.mark.parametrize("options, env", [(["-Imine"], {}), (["-isystem", "mine"], {}),
                                          ([], {"C_INCLUDE_PATH": "mine"})], ids=str)
def test_users_own_header_comes_first(tmp_path, options, env):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/closurex.h").write_text("my_own_copy")
    assert "my_own_copy" in run(paths.CC, *options, "-E", "-", stdin="#include <closurex.h>",
                                cwd=tmp_path, env=env).stdout


def test_header_brings_no_other_folder_and_no_warning(tmp_path):
    (tmp_path / "stray.h").touch()
    run(paths.CC, "-E", "-", stdin="#include <stray.h>", cwd=tmp_path, env={"C_INCLUDE_PATH": ""},
        status=1)
    run(paths.CC, "-Werror", "-c", "-x", "assembler", "-", stdin="nop", cwd=tmp_path,
        env={"AFL_NOOPT": "1"})


def test_response_file_in_a_pipe_is_left_for_the_compiler(tmp_path):
    script(tmp_path / "afl-clang-fast", "cat")
    done = run(paths.CC, "@/dev/stdin", env={"AFL_PATH": str(tmp_path)}, stdin="-c a.c")
    assert done.stdout == "-c a.c"


@pytest.mark.parametrize("option", ["-m32", "-mx32", "--target=aarch64-linux-gnu",
                                    "-target riscv64-linux-gnu", "--afl-gcc"])
def test_unserved_build_is_plain_with_one_warning(echoing_afl, option):
    added, said = added_by_wrapper([*option.split(), "a.c"], echoing_afl)
    assert added == ""
    assert re.fullmatch(r"closurex: warning: .* plain AFL\+\+ target\n", said)
    assert re.split("[ =]", option)[-1] in said


@pytest.mark.parametrize("option", ["-m32", "--target=aarch64-linux-gnu"])
def test_unserved_object_is_afls_own(tmp_path, option):
    expected, actual = build_twins(tmp_path, lambda cc: cc(
        option, "-g0", "-c", "-x", "c", "-", "-o", "program", stdin="int n; int main() { n++; }"))
    assert symbols(actual) == symbols(expected) and "__afl_area_ptr" in symbols(actual)
    assert b".closurex" not in actual.read_bytes()


def test_afl_noopt_gives_an_ordinary_program(tmp_path):
    program = tmp_path / "program"
    run(paths.CC, MAIN, COUNT, "-o", program, env={"AFL_NOOPT": "1"})
    assert run(program, stdin="aa").stdout == "call 1: 2\n"
    assert not [name for name in symbols(program) if "afl" in name or "closurex" in name]


def test_afl_found_through_path(tmp_path):
    script(tmp_path / "afl-clang-fast", f'exec "{AFL_CC}" "$@" -Wl,--defsym=marked=1')
    run(paths.CC, MAIN, COUNT, "-o", tmp_path / "program",
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}", "AFL_PATH": "/no/compiler/here"})
    assert "marked" in symbols(tmp_path / "program") and has_runtime(tmp_path / "program")


def test_afl_found_through_afl_path(tmp_path):
    """As in a source tree, the compiler and its objects are in one folder that is not in PATH."""
    command = run(paths.AFL_CC, "-###", MAIN).stderr
    objects = re.search(r'"([^"]*)/afl-compiler-rt\.o"', command)[1]
    tree = shutil.copytree(objects, tmp_path / "AFLplusplus", copy_function=os.symlink,
                           ignore=shutil.ignore_patterns("afl-clang-fast"))
    script(tree / "afl-clang-fast", f'exec "{AFL_CC}" "$@" -Wl,--defsym=marked=1')
    run(paths.CC, MAIN, COUNT, "-o", tmp_path / "program", env={"AFL_PATH": str(tree)})
    assert "marked" in symbols(tmp_path / "program") and has_runtime(tmp_path / "program")


def test_wrapper_can_go_by_afls_name(tmp_path):
    (tmp_path / "afl-clang-fast").symlink_to(paths.CC)
    run(tmp_path / "afl-clang-fast", MAIN, COUNT, "-o", tmp_path / "program",
        env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    assert has_runtime(tmp_path / "program")


def test_missing_afl_names_the_package():
    done = run(paths.CC, "-c", MAIN, env={"PATH": "/nowhere", "AFL_PATH": ""}, status=1)
    assert re.fullmatch(r"closurex: .*Debian package afl\+\+.*\n", done.stderr)


def test_afl_with_another_llvm(tmp_path):
    script(tmp_path / "afl-clang-fast", """echo 'afl-cc LLVM version 9 using the binary path'""")
    done = run(paths.CC, "-c", MAIN, env={"AFL_PATH": str(tmp_path)}, status=1)
    assert re.fullmatch(r"closurex: .* built for LLVM \d+, .* uses LLVM 9; rebuild .*\n",
                        done.stderr)


@pytest.mark.parametrize("banner, is_old", [
    ("afl-clang-fast++2.68c", True), ("afl-cc++3.14c", True), ("afl-cc++4.03c", True),
    ("afl-cc++4.04c", False), ("afl-cc++4.10c", False), ("afl-cc++5.00a", False),
    ("afl-cc++10.01c", False), ("afl-cc++dev", False)])
def test_afl_that_is_too_old(tmp_path, banner, is_old):
    script(tmp_path / "afl-clang-fast", f"echo '{banner} by somebody'")
    done = run(paths.CC, "-c", MAIN, env={"AFL_PATH": str(tmp_path)}, status=int(is_old))
    assert (f"is AFL++ {banner[-5:]}, but ClosureX needs 4.04c" in done.stderr) == is_old


def test_afl_cc_with_another_llvm(tmp_path):
    clang = script(tmp_path / "clang-9", "echo 9.0.1")
    done = run(paths.CC, "-c", MAIN, env={"AFL_CC": str(clang)}, status=1)
    assert "uses LLVM 9; unset AFL_CC" in done.stderr


def test_wrapper_without_its_library_folder(tmp_path):
    (tmp_path / "bin").mkdir()
    done = run(shutil.copy(paths.CC, tmp_path / "bin"), "-c", MAIN, status=1)
    assert "passes.so" in done.stderr and "keep bin/ and lib/ together" in done.stderr
