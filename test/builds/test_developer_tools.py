"""Debuggers, sanitizer reports and coverage tools see the program as it was written."""

import re

from support import paths
from support.twins import COUNT, MAIN, assert_same_runs, build_twins, llvm_tool, run, serve

INPUTS = [b"abc", b"aaaa", b"b", b"abc"]


def test_gdb_stops_in_main_and_shows_it_once(tmp_path):
    run(paths.CC, "-O0", MAIN, COUNT, "-o", tmp_path / "program")
    commands = ["break main", "run </dev/null", "delete", "break count", "continue", "backtrace"]
    session = run("gdb", "-nx", "-batch", *(f"-ex={command}" for command in commands),
                  tmp_path / "program").stdout
    assert re.search(r"Breakpoint 1[.\d]*, main \(\) at \S*main\.c:\d+", session)
    frames = re.findall(r"^#\d+ +(?:0x\w+ in )?(\S+)", session, re.MULTILINE)
    assert frames[:2] == ["count", "main"] and frames.count("main") == 1


def test_sanitizer_report_has_the_same_frames(tmp_path):
    source = "void *malloc(unsigned long); char *p; int main(int n) { return (p = malloc(n))[n]; }"
    twins = build_twins(tmp_path, lambda cc: cc("-w", "-O1", "-x", "c", "-", "-o", "program",
                                                stdin=source), {"AFL_USE_ASAN": "1"})
    env = {"ASAN_SYMBOLIZER_PATH": str(llvm_tool("llvm-symbolizer"))}
    expected, actual = ([name for name in re.findall(r"#\d+ 0x\w+ in (\S+)", report)
                         if "start" not in name]
                        for report in (run(twin, env=env, status=1).stderr for twin in twins))
    assert actual == expected and actual.count("main") == 2


def test_gcov_counts(tmp_path):
    def recipe(cc):
        cc("--coverage", "-O0", "-c", MAIN, COUNT)
        cc("--coverage", "main.o", "count.o", "-o", "program")

    twins = build_twins(tmp_path, recipe)
    # It learns its pid and leaves files, so it takes a second process to see that their names stay.
    assert len({one.pid for one in assert_same_runs(*twins, INPUTS, in_place=False)}) < len(INPUTS)
    expected, actual = (run(llvm_tool("llvm-cov"), "gcov", "-t", "main.o", "count.o",
                            cwd=twin.parent).stdout for twin in twins)
    assert actual == expected and re.search(rf" {len(INPUTS)}: +\d+: +calls\+\+", actual)


def test_source_based_coverage_counts(tmp_path):
    def counts(program):
        serve(program, INPUTS, {"LLVM_PROFILE_FILE": f"{program.parent}/%m.profraw"})
        return run(llvm_tool("llvm-profdata"), "show", "--all-functions", "--counts",
                   *program.parent.glob("*.profraw")).stdout

    expected, actual = map(counts, build_twins(tmp_path, lambda cc: cc(
        "-fprofile-instr-generate", "-fcoverage-mapping", MAIN, COUNT, "-o", "program")))
    assert actual == expected and f"Function count: {len(INPUTS)}" in actual
