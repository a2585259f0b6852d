"""Each of AFL++'s ways to instrument gives the same edges with ClosureX."""

import re

import pytest

from support import paths
from support.fuzzer import fuzz
from support.twins import (COUNT, INPUTS, MAIN, assert_project_results, assert_same_runs,
                           build_twins, check_project, serve, symbols)


def recipe(cc, *flags):
    cc(*flags, "-c", MAIN, COUNT)
    cc(*flags, "main.o", "count.o", "-o", "program")


@pytest.mark.parametrize("setting", [
    "AFL_LLVM_LAF_ALL=1", "AFL_LLVM_CMPLOG=1", "AFL_LLVM_INSTRUMENT=NATIVE", "AFL_HARDEN=1",
    "AFL_DONT_OPTIMIZE=1", "AFL_LLVM_THREADSAFE_INST=1", "AFL_USE_UBSAN=1"])
def test_mode(tmp_path, setting):
    check_project(tmp_path, recipe, dict([setting.split("=")]))


@pytest.mark.parametrize("mode", ["CLASSIC", "CLASSIC,CTX", "CLASSIC,NGRAM-4"])
def test_mode_with_random_edge_numbers(tmp_path, mode):
    """Edges may collide differently in each build, which leaves the sum of hits unchanged."""
    check_project(tmp_path, recipe, {"AFL_LLVM_INSTRUMENT": mode},
                  coverage=lambda run: sum(run.coverage))


@pytest.mark.parametrize("variable, entry", [
    ("AFL_LLVM_ALLOWLIST", "fun: main"), ("AFL_LLVM_DENYLIST", "fun: main"),
    ("AFL_LLVM_ALLOWLIST", "src: count.c")])
def test_allow_and_deny_lists(tmp_path, variable, entry):
    (tmp_path / "list").write_text(f"{entry}\n")
    program = check_project(tmp_path, recipe, {variable: str(tmp_path / "list")})
    assert bool(serve(program, [b"x"])[0].edge_counts()) == (
        (variable, entry) == ("AFL_LLVM_ALLOWLIST", "fun: main"))


@pytest.mark.parametrize("env, flags", [
    ({"AFL_CC_COMPILER": "LTO"}, []), ({}, ["--afl-lto"]), ({"AFL_LLVM_INSTRUMENT": "LTO"}, [])])
def test_lto(tmp_path, env, flags):
    reference, ours = build_twins(tmp_path, lambda cc: recipe(cc, *flags), env,
                                  compilers=("afl-clang-lto", paths.CC))
    assert_project_results(assert_same_runs(reference, ours))
    assert (ours.parent / "main.o").read_bytes().startswith(b"BC")
    assert {"_ZL4main", "ign.closurex.malloc", "ign.closurex._exit"} <= set(symbols(ours))


def test_lto_dictionary_reaches_the_fuzzer(tmp_path):
    twins = build_twins(tmp_path, recipe, {"AFL_CC_COMPILER": "LTO"},
                        compilers=("afl-clang-lto", paths.CC))
    logs = [fuzz(twin.parent, [twin], seeds=INPUTS[:1], execs=50).log() for twin in twins]
    expected, actual = (re.search(r"Loaded (\d+) autodictionary", log)[1] for log in logs)
    assert actual == expected != "0"
