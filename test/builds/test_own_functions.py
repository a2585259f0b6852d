"""Programs that replace, wrap or load code of their own behave as under the fork server."""

import pytest

from support.twins import (COUNT, MAIN, PROGRAMS, assert_project_results, assert_same_runs,
                           build_twins, check_project, run)


def check_with(folder, flags, message):
    """The extra file comes from gcc, so that no pass can have seen it."""
    def recipe(cc):
        cc.tool("gcc", "-c", "-fno-builtin", flags[0], PROGRAMS / "own_functions.c")
        cc(MAIN, COUNT, "own_functions.o", *flags[1:], "-o", "program")
    runs = assert_same_runs(*build_twins(folder, recipe))
    assert_project_results(runs)
    assert any(message in run.stdout for run in runs)


@pytest.mark.parametrize("name, message", [
    ("fork", b"call"), ("exit", b"own exit"), ("_exit", b"own _exit"), ("malloc", b"own malloc")])
def test_own_definition(tmp_path, name, message):
    check_with(tmp_path, [f"-DOWN_{name.upper()}"], message)


@pytest.mark.parametrize("name, message", [
    ("fork", b"call"), ("malloc", b"wrapped malloc"), ("_exit", b"wrapped _exit"),
    ("main", b"wrapped main"), ("__libc_start_main", b"call")])
def test_own_wrap_option(tmp_path, name, message):
    check_with(tmp_path, [f"-DWRAP_{name.upper()}", f"-Wl,--wrap={name}"], message)


def test_preloaded_fork(tmp_path):
    library = tmp_path / "libfork.so"
    run("gcc", "-shared", "-fPIC", PROGRAMS / "preloaded_fork.c", "-o", library)
    check_project(tmp_path, lambda cc: cc(MAIN, COUNT, "-o", "program"),
                  run_env={"LD_PRELOAD": str(library)})


@pytest.fixture(scope="module")
def plugin_hosts(tmp_path_factory):
    def recipe(cc):
        cc("-shared", "-fPIC", COUNT, "-o", "libcount.so")
        cc(PROGRAMS / "plugin_host.c", "-ldl", "-Wl,-rpath,$ORIGIN", "-o", "program")
    return build_twins(tmp_path_factory.mktemp("plugins"), recipe)


def test_late_plugin_is_refused_as_by_afl(plugin_hosts):
    runs = assert_same_runs(*plugin_hosts, [b"a", b"aa"], in_place=False)
    assert [run.outcome for run in runs] == ["signal SIGABRT"] * 2


def test_late_plugin_with_problems_ignored(plugin_hosts):
    """AFL++ attaches its map anew for the plugin, so each run ends its process."""
    runs = assert_same_runs(*plugin_hosts, [b"a", b"aa", b"a"], {"AFL_IGNORE_PROBLEMS": "1"},
                            in_place=False)
    assert [run.stdout for run in runs] == [b"call 1: 1\n", b"call 1: 2\n", b"call 1: 1\n"]


def test_preloaded_plugin(plugin_hosts):
    runs = assert_same_runs(*plugin_hosts, [b"a", b"aa", b"a"], {"LD_PRELOAD": "libcount.so"})
    assert [run.stdout for run in runs] == [b"call 1: 1\n", b"call 1: 2\n", b"call 1: 1\n"]
