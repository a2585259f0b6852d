"""What `make` builds for another CPU: everything but the runtime."""

import os

from support import paths
from support.twins import run

TARGET = "riscv64-linux-gnu"


def make(folder, *arguments):
    return run("make", "-C", paths.ROOT, f"-j{os.cpu_count()}", f"BUILD={folder}", "WERROR=1",
               f"TARGET={TARGET}", *arguments, env={"MAKEFLAGS": ""})


def test_the_sources_compile_for_riscv64(tmp_path):
    """The libraries' headers are this system's, and nothing is linked."""
    parts = [paths.ROOT / "afl-plugin" / name for name in ("cli", "wrapper", "mutator")]
    objects = [f"{tmp_path}/obj/{source.relative_to(paths.ROOT)}.o"
               for part in parts for source in part.rglob("*.c")]
    flags = (f"--target={TARGET} -fsyntax-only -nostdlibinc -isystem /usr/{TARGET}/include "
             "-idirafter /usr/include")
    assert make(tmp_path, f"CFLAGS={flags}", *objects).stdout.count("  CC  ") == len(objects) > 50


def test_make_builds_nothing_that_needs_the_runtime(tmp_path):
    planned = make(tmp_path, "--dry-run").stdout
    assert "bin/closurex-cc" in planned and "libclosurex-mutator.so" in planned
    for part in "obj/libclosurex/", "runtime.o", "bin/closurex-loader":
        assert part not in planned
