"""What make says about missing tools, and which packages it would install.

apt-get, sudo and dpkg-query are scripts here: nothing is installed.
"""

import os
import re
import shutil

import pytest

from support import paths
from support.twins import run, script


def make(folder, *arguments, path=None, status=0):
    """Programs in folder/bin come first in PATH."""
    return run(shutil.which("make"), "--no-print-directory", "-C", paths.ROOT,
               f"BUILD={folder}/build", *arguments, status=status,
               env={"MAKEFLAGS": "", "AFL_PATH": "",
                    "PATH": f"{folder}/bin:{path or os.environ['PATH']}"})


def assert_one_line_naming(package, done):
    assert re.fullmatch(rf".* is missing: install the Debian package {package}\.  Stop\.\n",
                        done.stderr)


def test_missing_afl(tmp_path):
    assert_one_line_naming(r"afl\+\+", make(tmp_path, path="/nowhere", status=2))


def test_afl_that_is_too_old(tmp_path):
    script(tmp_path / "bin" / "afl-clang-fast", "echo 'afl-clang-fast++2.68c by somebody'")
    assert "is AFL++ 2.68c, but ClosureX needs 4.04c" in make(tmp_path, status=2).stderr


def test_missing_clang(tmp_path):
    script(tmp_path / "bin" / "afl-clang-fast",
           """echo 'afl-cc LLVM version 99 using the binary path "/usr/lib/llvm-99/bin".'""")
    assert_one_line_naming("clang-99", make(tmp_path, status=2))


def test_missing_llvm_headers(tmp_path):
    done = make(tmp_path, "need-llvm", f"LLVM_INCLUDE={tmp_path}", status=2)
    assert_one_line_naming(r"llvm-\d+-dev", done)


def test_missing_library(tmp_path):
    (tmp_path / "jansson.h").write_text("#include <not-installed.h>\n")
    done = make(tmp_path, f"{tmp_path}/build/bin/closurex", f"CPPFLAGS=-I{tmp_path}", status=2)
    assert_one_line_naming("libjansson-dev", done)


def pretend_debian(folder, lacking, user=0):
    """Returns the file in which apt-get and sudo note their arguments."""
    log = folder / "log"
    log.touch()
    script(folder / "bin" / "id", f"echo {user}")
    script(folder / "bin" / "apt-get", f'echo apt-get "$@" >>"{log}"')
    script(folder / "bin" / "sudo", f'echo sudo >>"{log}"; exec "$@"')
    script(folder / "bin" / "dpkg-query",
           f'for name; do [ "$name" = "{lacking}" ] || echo "installed:$name"; done')
    return log


@pytest.mark.parametrize("user", [0, 1000])
def test_only_the_lacking_package_is_installed(tmp_path, user):
    log = pretend_debian(tmp_path, "libmd-dev", user)
    said = make(tmp_path, "packages-demo").stdout
    assert said == f"Installing Debian packages{' with sudo' if user else ''}: libmd-dev\n"
    assert log.read_text().endswith(" install --no-install-recommends libmd-dev\n")
    assert ("sudo" in log.read_text()) == bool(user)


def test_afl_that_is_not_a_package_is_used(tmp_path):
    log = pretend_debian(tmp_path, "afl++")
    assert make(tmp_path, "packages-test").stdout == "" == log.read_text()


def test_afl_is_installed_if_there_is_none(tmp_path):
    log = pretend_debian(tmp_path, "afl++")
    make(tmp_path, "packages-afl", "AFL_COMPILER=")
    assert log.read_text().endswith(" afl++\n")
