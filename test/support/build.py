"""Compiles test programs, with ClosureX or with plain AFL++ as the reference."""

from __future__ import annotations

import fcntl
import functools
import hashlib
import os
import shutil
import subprocess
from pathlib import Path

from . import paths

GLIBC = tuple(map(int, os.confstr("CS_GNU_LIBC_VERSION").split()[1].split(".")))
IS_OLD_GLIBC = GLIBC < (2, 34)  # when these were libraries of their own:
SPLIT_LIBC = ["-Wl,--as-needed", "-lpthread", "-ldl", "-lrt", "-lutil", "-Wl,--no-as-needed"]
CPU = os.uname().machine
PAGE = os.sysconf("SC_PAGESIZE")
PAGE_FLAGS = [] if PAGE == 4096 else [f"-DPAGE_BYTES={PAGE}"]


class BuildError(Exception):
    """A compiler failed; the message holds its command and output."""


def compiler_for(source: Path, reference: bool = False) -> str | Path:
    """closurex-cc or closurex-c++ by the file's ending; AFL++'s own for the reference."""
    if source.suffix in (".cc", ".cpp"):
        return paths.AFL_CXX if reference else paths.CXX
    return paths.AFL_CC if reference else paths.CC


def compile_program(source: Path, output: Path, *flags: str | Path, reference: bool = False,
                    compiler: str | Path | None = None, env: dict[str, str] | None = None) -> Path:
    """Builds `source` into `output` and returns that. `flags` come last, so they may be -l."""
    command = [compiler or compiler_for(source, reference), "-O1", "-D_GNU_SOURCE", *PAGE_FLAGS,
               source, "-o", output, *flags, *(SPLIT_LIBC if IS_OLD_GLIBC else ())]
    done = subprocess.run(command, env={**os.environ, "AFL_QUIET": "1", **(env or {})},
                          capture_output=True, text=True, errors="replace")
    if done.returncode:
        raise BuildError(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return output


def cached_program(source: Path, *flags: str | Path, name: str = "", reference: bool = False,
                   compiler: str | Path | None = None, env: dict[str, str] | None = None) -> Path:
    """Like compile_program, but builds again only if a source, a header or a tool has changed.

    All test processes share the result. Copy it to tell a test's processes from the others'.
    """
    compiler = compiler or compiler_for(source, reference)
    words = [str(word) for word in (compiler, source, *flags, *PAGE_FLAGS)]
    key = hashlib.sha256(repr((words, name, env)).encode()).hexdigest()[:16]
    folder = paths.BUILD / "test-cache" / f"{source.stem}-{key}"
    folder.mkdir(parents=True, exist_ok=True)
    output, stamp = folder / (name or source.stem), folder / ".stamp"
    needs = [*filter(os.path.isfile, [*words, *(env or {}).values()]), shutil.which(compiler),
             *shared_by_all_programs()]
    if compiler in (paths.CC, paths.CXX):
        needs += [*paths.RUNTIME.parent.iterdir(), *paths.INCLUDE.iterdir()]
    version = repr([(info.st_mtime_ns, info.st_size) for info in map(os.stat, needs)])
    with (folder / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not stamp.exists() or stamp.read_text() != version:
            stamp.unlink(missing_ok=True)
            compile_program(source, output, *flags, compiler=compiler, env=env)
            stamp.write_text(version)
    return output


@functools.cache
def shared_by_all_programs() -> list[str | Path]:
    return [__file__, shutil.which(paths.AFL_CC), *sorted(paths.TESTS.rglob("*.h"))]
