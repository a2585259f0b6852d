"""The SQLite template's Makefile. The system's SQLite stands in for the slow amalgamation."""

import os
import shutil

import pytest

from support import paths
from support.twins import run


@pytest.fixture
def template(tmp_path):
    return shutil.copytree(paths.ROOT / "harness-template" / "sqlite", tmp_path / "sqlite")


def make(template, *arguments, status=0):
    return run("make", *arguments, cwd=template, status=status,
               env={"MAKEFLAGS": "", "PATH": f"{paths.CC.parent}:{os.environ['PATH']}"})


@pytest.mark.skipif(not os.path.exists("/usr/include/sqlite3.h"), reason="needs libsqlite3-dev")
def test_builds_and_runs_its_seed(template, tmp_path):
    (tmp_path / "sqlite3.c").touch()
    make(template, f"SQLITE={tmp_path}", "LDLIBS=-lsqlite3")
    assert run(template / "fuzz-only-sqlite", stdin="select 6 * 7;\n").stdout == "42\n"
    run(template / "fuzz-only-sqlite", stdin=(template / "seeds/shop.sql").read_text())


def test_missing_amalgamation_names_the_cure(template):
    assert "run make SQLITE=FOLDER" in make(template, status=2).stderr
