"""Compiled code reaches the hooks, and is otherwise the code that afl-clang-fast makes."""

import re
from pathlib import Path

import pytest

from support import paths
from support.twins import build_twins, run

PROGRAMS = Path(__file__).parent / "programs"
FROM_STDIN = ["-x", "c", "-"]


@pytest.mark.parametrize("flags", ["-O0", "-O2", "-fno-pic -no-pie", "-static"])
def test_hooks_are_reached(tmp_path, flags):
    run(paths.CC, *flags.split(), "-c", PROGRAMS / "calls.c", cwd=tmp_path)
    run(paths.AFL_CC, *flags.split(), "calls.o", PROGRAMS / "hooks.c", cwd=tmp_path)
    for route, last in {"return": [], "e": ["exit 5"], "E": ["exit 5"],
                        "q": ["quick_exit 5"]}.items():
        first, *rest = run(tmp_path / "a.out", route, status=5).stdout.splitlines()
        assert first == "enter"
        assert [line for line in rest if line != "enter"] == [
            "1 x 11", "1 x 12", "3 x 4", "1 x 128", *last]


@pytest.mark.parametrize("linker", ["bfd", "gold", "lld"])
def test_executables_export_the_hooks_to_libraries(tmp_path, linker):
    run(paths.CC, f"-fuse-ld={linker}", PROGRAMS / "calls.c", cwd=tmp_path)
    exported = run("nm", "--dynamic", "--defined-only", tmp_path / "a.out").stdout
    assert "__closurex_enter" in exported and "__closurex_exit" in exported


def test_callers_differ_only_in_whom_they_call():
    def instructions(compiler):
        text = run(compiler, "-g0", "-S", PROGRAMS / "calls.c", "-o", "-").stdout
        body = re.search(r"^(?:_ZL4)?main:.*?\.cfi_endproc", text, re.MULTILINE | re.DOTALL)[0]
        return [re.sub(r"ign\.closurex\.|@PLT|\s*#.*", "", line)
                for line in re.findall(r"^\t[a-z].*", body, re.MULTILINE)]

    assert instructions(paths.CC) == instructions(paths.AFL_CC) != []


@pytest.mark.parametrize("flags", [[], ["-flto"], ["--afl-lto"]], ids=str)
def test_optimiser_still_knows_malloc(tmp_path, flags):
    """With -flto, only the link can see that the block is never used."""
    (tmp_path / "ignore.c").write_text("void ignore(void *block) {}")
    source = f"""#include <stdlib.h>
        {'void ignore(void *);' if flags else '#include "ignore.c"'}
        int main(void) {{ char *block = malloc(-1); ignore(block); return block ? 0 : 1; }}"""
    (tmp_path / "main.c").write_text(source)
    run(paths.CC, *flags, "main.c", *(["ignore.c"] if flags else []), cwd=tmp_path)
    run(tmp_path / "a.out", status=0)


def offsets(program):
    """Where each global lies, counted from the first of its section."""
    found, starts = {}, {}
    for address, kind, name in re.findall(r"(\w+) (\w) (\S*g_\w+)$",
                                          run("nm", "-n", program).stdout, re.MULTILINE):
        if name.startswith(("g_", "main.g_")):
            found[name] = int(address, 16) - starts.setdefault(kind.lower(), int(address, 16))
    return found


@pytest.mark.parametrize("flags", ["-O0", "-fuse-ld=gold", "-fuse-ld=lld",
                                   "-fdata-sections -Wl,--gc-sections"])
def test_globals_keep_their_neighbours(tmp_path, flags):
    reference, ours = build_twins(tmp_path, lambda cc: cc(
        *flags.split(), PROGRAMS / "layout.c", "-DWITHOUT_KEPT", "-o", "program"))
    assert offsets(ours) == offsets(reference) and len(offsets(ours)) >= 3


def test_globals_are_in_their_sections(tmp_path):
    run(paths.CC, "-c", PROGRAMS / "layout.c", cwd=tmp_path)
    table = run("objdump", "-t", tmp_path / "layout.o").stdout
    sections = {name: section for section, name in re.findall(r" O (\S+)\s+\w+ (\w+)", table)}
    assert [sections[name] for name in ("g_zero", "g_set", "kept_zero", "kept_set")] == [
        ".bss.closurex", ".data.closurex", "closurex_keep", "closurex_keep"]


@pytest.mark.parametrize("flags", ["-O0", "-flto", "--afl-lto", "-fdata-sections", "-fcommon",
                                   "-fsanitize=address", "-xc++"])
def test_kept_globals_share_one_section(tmp_path, flags):
    run(paths.CC, flags, PROGRAMS / "layout.c", "-x", "none", cwd=tmp_path)
    run(tmp_path / "a.out", env={"ASAN_OPTIONS": "detect_leaks=0"}, status=7)
    table = run("objdump", "-t", "-j", "closurex_keep", tmp_path / "a.out").stdout
    assert "kept_zero" in table and "kept_set" in table
    assert run("readelf", "-SW", tmp_path / "a.out").stdout.count("closurex_keep") == 1


def test_globals_keep_their_redzones(tmp_path):
    run(paths.CC, "-fsanitize=address", PROGRAMS / "layout.c", cwd=tmp_path)
    env = {"ASAN_OPTIONS": "symbolize=0:detect_leaks=0"}
    run(tmp_path / "a.out", env=env, status=7)
    for name in ("gathered", "kept"):
        assert "global-buffer-overflow" in run(tmp_path / "a.out", name, env=env, status=1).stderr


def test_kept_thread_local_is_refused(tmp_path):
    done = run(paths.CC, "-c", *FROM_STDIN, cwd=tmp_path, status=1,
               stdin='__attribute__((annotate("closurex.keep"))) _Thread_local int runs;')
    assert "CLOSUREX_KEEP cannot apply to 'runs'" in done.stderr
