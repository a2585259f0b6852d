"""ClosureX builds and works on glibc 2.31, and the recipe for OSS-Fuzz builds real projects."""

import os
import shutil
import subprocess

import pytest

from inner import run_suite
from sample import sample
from support import paths
from support.build import compile_program

SYSTEMS = paths.TESTS / "systems"
BUILDER = SYSTEMS / "builder"

pytestmark = [
    pytest.mark.skipif(os.geteuid() != 0, reason="only root can make a Debian system"),
    pytest.mark.skipif(not shutil.which("micromamba"), reason="its clang needs micromamba")]


@pytest.fixture(scope="module", autouse=True)
def built():
    assert subprocess.check_output([BUILDER, "getconf", "GNU_LIBC_VERSION"]) == b"glibc 2.31\n"
    subprocess.run([BUILDER, "make", f"-j{os.cpu_count()}", "WERROR=1"], check=True)


def test_the_cases():
    run_suite(*sample(1), launcher=[BUILDER]).check_passed()


def test_what_looks_into_libc():
    run_suite("test/state/test_sealed.py", "test/daemon/test_seed.py", "test/builds/test_libcs.py",
              launcher=[BUILDER]).check_passed()


def test_a_target_that_is_linked_here_against_that_glibc_keeps_seeded_deadlines(tmp_path):
    system = subprocess.check_output([SYSTEMS / "unpack", "bullseye", "--system", "amd64",
                                      "libc6-dev", "libgcc-10-dev"], text=True).strip()
    libraries = f"{system}/lib/x86_64-linux-gnu"
    target = compile_program(paths.TESTS / "daemon/programs/deadlines.c", tmp_path / "target",
                             f"--sysroot={system}", f"{libraries}/libpthread.so.0",
                             f"-Wl,-rpath={libraries},--dynamic-linker={libraries}/ld-2.31.so")
    done = subprocess.run([target], input=b"w", stdout=subprocess.PIPE, timeout=60,
                          env={"CLOSUREX_SEED": "1", "LD_LIBRARY_PATH": libraries})
    assert done.stdout.count(b"expired:1") == 15


@pytest.mark.parametrize("project", ["cjson", "libcbor"])
def test_the_recipe_for_oss_fuzz(project):
    source = subprocess.check_output([SYSTEMS / "unpack", "trixie", "--source", project], text=True)
    launcher = [BUILDER, "--share", source.strip(), "env", f"PROJECT={project}",
                f"SOURCE={source.strip()}"]
    run_suite("test/systems/inside/oss_fuzz.py", "-n0", launcher=launcher).check_passed()
