"""Real build systems need nothing but the compiler's name."""

import os
import shutil

import pytest

from support import paths
from support.twins import INPUTS, PROGRAMS, assert_in_place, assert_project_results, run, serve

WITH_CLOSUREX = {"CC": str(paths.CC), "MAKEFLAGS": "", "CCACHE_DISABLE": "1"}


@pytest.fixture
def project(tmp_path):
    return shutil.copytree(PROGRAMS / "project", tmp_path / "project")


def build(project, *commands, env=WITH_CLOSUREX):
    for command in commands:
        assert "closurex:" not in run(*command, cwd=project, env=env).stderr


def assert_fuzzable(program):
    runs = serve(program, INPUTS)
    assert_project_results(runs)
    assert_in_place(runs)


def test_autotools_with_libtool(project):
    build(project, ["autoreconf", "--install"],
          ["./configure", f"--prefix={project}/installed"], ["make", "install"])
    definitions = (project / "Makefile").read_text()
    assert "-DHAVE_FORK=1" in definitions and "HAVE_NO_SUCH_FUNCTION" not in definitions
    assert "libcount.so" in run("readelf", "-d", project / "installed/bin/program").stdout
    assert_fuzzable(project / "installed/bin/program")


def test_cmake(project):
    build(project, ["cmake", "-G", "Ninja", "-B", "out"], ["ninja", "-C", "out"])
    assert_fuzzable(project / "out/program")
    assert "no work to do" in run("ninja", "-C", project / "out").stdout


def test_meson(project):
    build(project, ["meson", "setup", "out"], ["ninja", "-C", "out"])
    assert_fuzzable(project / "out/program")
    assert "no work to do" in run("ninja", "-C", project / "out").stdout


def test_plain_make(project):
    build(project, ["make", "-f", "plain.mk"])
    assert_fuzzable(project / "program")


def test_ccache(project, tmp_path):
    env = {"CC": f"ccache {paths.CC}", "CCACHE_DIR": str(tmp_path / "cache"), "MAKEFLAGS": ""}
    for source in project.glob("*.c"):
        os.utime(source, (0, 0))  # ccache distrusts a file that has just been written
    build(project, ["make", "-f", "plain.mk"], ["make", "-B", "-f", "plain.mk"], env=env)
    counters = dict(line.split() for line in run("ccache", "--print-stats", env=env)
                    .stdout.splitlines())
    assert int(counters["direct_cache_hit"]) + int(counters["preprocessed_cache_hit"]) == 2
    assert_fuzzable(project / "program")
