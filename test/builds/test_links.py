"""Every way to link a program gives the fork server's results, in place."""

import shutil

import pytest

from support import paths
from support.twins import (COUNT, INPUTS, MAIN, PROGRAMS, assert_project_results, assert_same_runs,
                           build_twins, check_project, has_runtime, run, serve)

SHARED = ["-L.", "-lcount", "-Wl,-rpath,$ORIGIN"]


@pytest.mark.parametrize("flags", [
    "-O0", "-static", "-fno-pic -no-pie",
    "-ffunction-sections -fdata-sections -Wl,--gc-sections", "-Wall -Wextra -Werror",
    "-fuse-ld=bfd -Wl,--fatal-warnings", "-fuse-ld=gold -Wl,--fatal-warnings",
    "-fuse-ld=lld -Wl,--fatal-warnings", "-s", "-Xlinker -S", "-fvisibility=hidden -fcommon",
])
def test_flags(tmp_path, flags):
    check_project(tmp_path, lambda cc: cc(*flags.split(), MAIN, COUNT, "-o", "program"))


@pytest.mark.parametrize("flags", ["-flto", "-flto=thin -fuse-ld=lld"])
def test_link_time_optimisation(tmp_path, flags):
    reference, ours = build_twins(
        tmp_path, lambda cc: cc(*flags.split(), MAIN, COUNT, "-o", "program"))
    if not serve(reference, [b"a"])[0].edge_counts():
        pytest.skip("this afl-clang-fast adds no coverage with -flto")
    assert_project_results(assert_same_runs(reference, ours))


def test_stripped_afterwards(tmp_path):
    def recipe(cc):
        cc(MAIN, COUNT, "-o", "program")
        cc.tool("strip", "--strip-all", "program")
    check_project(tmp_path, recipe)


def test_paths_with_spaces(tmp_path):
    def recipe(cc):
        shutil.copy(MAIN, cc.folder / "the main.c")
        cc("-c", "the main.c", "-o", "the main.o")
        cc("the main.o", COUNT, "-o", "program")
    check_project(tmp_path / "a folder, with spaces", recipe)


def test_source_on_standard_input(tmp_path):
    check_project(tmp_path, lambda cc: cc(COUNT, "-o", "program", "-x", "c", "-",
                                          stdin=MAIN.read_text()))


def test_assembly_files(tmp_path):
    def recipe(cc):
        cc.tool("gcc", "-S", MAIN)
        cc("-Werror", "-c", "main.s")
        cc("-Werror", "main.o", COUNT, PROGRAMS / "seven.S", "-o", "program")
    check_project(tmp_path, recipe)


def test_response_files(tmp_path):
    def recipe(cc):
        (cc.folder / "compile.rsp").write_text(f'"-c"\n"{COUNT}" -o count\\ it.o')
        (cc.folder / "link.rsp").write_text(f"'{MAIN}' @inner.rsp")
        (cc.folder / "inner.rsp").write_text("'count it.o' -o program -D'WORDS=a -c b'")
        cc("-Werror", "@compile.rsp")
        cc("@link.rsp")
    check_project(tmp_path, recipe)


@pytest.mark.parametrize("option", ["-r", "-Wl,-r", "-Wl,-i", "-Wl,--relocatable"])
def test_partial_link(tmp_path, option):
    def recipe(cc):
        cc(option, "-nostdlib", "-no-pie", "-fPIC", MAIN, COUNT, "-o", "both.o")
        assert not has_runtime(cc.folder / "both.o")
        cc("both.o", "-o", "program")
    check_project(tmp_path, recipe)


@pytest.mark.parametrize("flags", ["", "-Wl,-Bsymbolic", "-fuse-ld=gold", "-fuse-ld=lld"])
def test_shared_library(tmp_path, flags):
    def recipe(cc):
        cc("-shared", "-fPIC", "-Wl,-z,defs", *flags.split(), COUNT, "-o", "libcount.so")
        assert not has_runtime(cc.folder / "libcount.so")
        cc(MAIN, *SHARED, *flags.split(), "-o", "program")
    check_project(tmp_path, recipe)


@pytest.mark.parametrize("compiler", [None, "gcc"])
def test_main_in_an_archive(tmp_path, compiler):
    def recipe(cc):
        cc.tool(compiler or cc.command, "-c", MAIN)
        cc.tool("ar", "rcs", "libmain.a", "main.o")
        cc(COUNT, "-L.", "-lmain", "-o", "program")
    check_project(tmp_path, recipe)


def test_main_from_gcc(tmp_path):
    def recipe(cc):
        cc.tool("gcc", "-O2", "-c", MAIN)
        cc("main.o", COUNT, "-o", "program")
    check_project(tmp_path, recipe)


def test_cxx(tmp_path):
    twins = build_twins(tmp_path, lambda cc: cc("-O1", PROGRAMS / "strings.cc", "-o", "program"),
                        compilers=(paths.AFL_CXX, paths.CXX))
    runs = assert_same_runs(*twins, [b"a", b"!", b"b"])
    assert [run.stdout for run in runs] == [b"starta\n", b"thrown\n", b"startb\n"]


@pytest.mark.parametrize("flags", [[], ["-static"]])
def test_our_objects_link_without_our_runtime(tmp_path, flags):
    run(paths.CC, "-c", MAIN, COUNT, cwd=tmp_path)
    run(paths.AFL_CC, "main.o", "count.o", *flags, "-o", "program", cwd=tmp_path)
    assert_project_results(serve(tmp_path / "program", INPUTS))


def test_our_library_loads_without_our_runtime(tmp_path):
    run(paths.CC, "-shared", "-fPIC", COUNT, "-o", "libcount.so", cwd=tmp_path)
    run(paths.AFL_CC, MAIN, *SHARED, "-Wl,--no-allow-shlib-undefined", "-o", "program",
        cwd=tmp_path)
    assert_project_results(serve(tmp_path / "program", INPUTS))


def test_our_code_leaves_no_strong_reference(tmp_path):
    (tmp_path / "nothing").write_text("fun: no_such_function\n")
    run(paths.CC, "-c", "-fPIC", MAIN, COUNT, cwd=tmp_path,
        env={"AFL_LLVM_ALLOWLIST": str(tmp_path / "nothing")})
    assert "__closurex_allocating" in run("nm", tmp_path / "count.o").stdout
    run("gcc", "-shared", "-Wl,-z,defs", "main.o", "count.o", "-o", "libcount.so", cwd=tmp_path)


def test_the_runtime_copies_memory_by_itself():
    """A sanitizer would intercept libc's functions, and write its shadow between runs."""
    needed = run("nm", "--undefined-only", paths.RUNTIME).stdout.split()
    assert "fork" in needed
    assert not [name for name in needed if name.startswith(("mem", "bcmp", "bzero", "strlen"))]
