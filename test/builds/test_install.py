"""make install, make uninstall, the Debian package and the manual pages."""

import re
import shutil

import pytest

from support import paths
from support.fuzzer import fuzz
from support.twins import COUNT, MAIN, run

BUILT = [path.relative_to(paths.BUILD) for folder in ("bin", "include", "lib")
         for path in (paths.BUILD / folder).rglob("*")]
INSTALLED = [*BUILT, "share/doc/closurex/docs/building.md"]
MAN_PAGES = ["closurex", "closurex-cc", "closurex-c++"]


def make(*arguments):
    """Other tests are using the build tree, so make must not touch it."""
    run("make", "-C", paths.ROOT, "--old-file=all", *arguments, env={"MAKEFLAGS": ""})


def assert_builds_and_fuzzes(prefix, folder):
    compiler = prefix / "bin" / "closurex-cc"
    assert str(paths.BUILD) not in run(compiler, "-###", MAIN).stderr
    run(compiler, "-include", "closurex.h", MAIN, COUNT, "-o", folder / "program")
    shutil.rmtree(prefix)
    assert fuzz(folder, [folder / "program"], execs=200).closurex_stats()["mode"] == "in-place"


@pytest.mark.parametrize("name", ["moved, elsewhere", "moved:elsewhere"])
def test_installed_tree_can_be_moved(tmp_path, name):
    make("install", f"DESTDIR={tmp_path}/stage area", "PREFIX=/opt/closurex")
    prefix = (tmp_path / "stage area/opt/closurex").rename(tmp_path / name)
    pages = [f"share/man/man1/{page}.1" for page in MAN_PAGES]
    assert [name for name in INSTALLED + pages if not (prefix / name).exists()] == []
    assert_builds_and_fuzzes(prefix, tmp_path)


def test_uninstall_removes_ours_and_nothing_else(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "other").touch()
    make("install", f"PREFIX={tmp_path}")
    make("uninstall", f"PREFIX={tmp_path}")
    assert [path.name for path in tmp_path.rglob("*") if not path.is_dir()] == ["other"]


@pytest.mark.skipif(not shutil.which("dpkg-shlibdeps"), reason="dpkg-dev is not installed")
def test_debian_package(tmp_path):
    make("deb-file", f"DEB_FOLDER={tmp_path}")
    [package] = tmp_path.glob("closurex_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends").stdout
    llvm = run(paths.AFL_CC, "-dumpversion").stdout.split(".")[0]
    for name in (f"clang-{llvm}", "libc6", "libelf1", "libjansson4", "libmd0"):
        assert name in depends
    afl_is_packaged = run("dpkg", "-S", shutil.which(paths.AFL_CC), status=None).returncode == 0
    assert ("afl++ (>= " in depends) == afl_is_packaged

    run("dpkg-deb", "--extract", package, tmp_path / "root")
    prefix = tmp_path / "root" / "usr"
    pages = [f"share/man/man1/{page}.1.gz" for page in MAN_PAGES]
    assert [name for name in INSTALLED + pages if not (prefix / name).exists()] == []
    assert_builds_and_fuzzes(prefix, tmp_path)


@pytest.mark.parametrize("page", sorted((paths.ROOT / "docs" / "man").glob("*.1")),
                         ids=lambda page: page.name)
def test_manual_page_is_well_formed(page):
    done = run("groff", "-man", "-ww", "-Tutf8", page)
    assert done.stderr == "" and "SYNOPSIS" in re.sub(r".\x08|\x1b\[\d+m", "", done.stdout)


def test_manual_page_has_every_command_and_option():
    page = (paths.ROOT / "docs" / "man" / "closurex.1").read_text().replace("\\-", "-")
    commands = re.findall(r"^  (\w+)  ", run(paths.CLOSUREX, "--help").stdout, re.MULTILINE)
    assert commands
    for command in commands:
        section = page.split(f".SS {command}\n")[1].split("\n.S")[0]
        usage = run(paths.CLOSUREX, command, "--help").stdout
        assert [option for option in re.findall(r"^  (--?[\w-]+)", usage, re.MULTILINE)
                if option not in section] == []
