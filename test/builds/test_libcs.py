"""What a target needs of glibc, and what becomes of one that is linked with musl."""

import re
from pathlib import Path

import pytest

from support.forkserver import ForkServer, OtherFuzzer
from support.stats import read_stats
from support.twins import (COUNT, MAIN, PROGRAMS, assert_project_results, assert_same_runs,
                           build_twins, has_runtime, run)

OWN_NEED = (2, 17)  # clock_gettime()
MUSL = Path("/usr/lib/x86_64-linux-musl")
WITH_MUSL = [f"-B{MUSL}", f"-L{MUSL}", "-nostdlibinc", "-isystem/usr/include/x86_64-linux-musl"]


def newest_glibc(binary):
    versions = re.findall(r"GLIBC_([\d.]+)", run("objdump", "-p", binary).stdout)
    return max(tuple(map(int, version.split("."))) for version in versions)


@pytest.mark.parametrize("flags", [[], ["-pthread"]], ids=["plain", "threads"])
def test_a_target_needs_no_newer_glibc_than_its_plain_build(flags, tmp_path):
    plain, ours = build_twins(tmp_path, lambda cc: cc(MAIN, COUNT, *flags, "-o", "program"))
    assert has_runtime(ours)
    assert newest_glibc(ours) <= max(newest_glibc(plain), OWN_NEED)


@pytest.fixture(scope="module", params=["-static", "-Wl,--dynamic-linker=/lib/ld-musl-x86_64.so.1"],
                ids=["static", "dynamic"])
def with_musl(request, tmp_path_factory):
    """Nothing in this command tells closurex-cc that the libc is another."""
    if not MUSL.is_dir():
        pytest.skip("musl-dev is not installed")
    folder = tmp_path_factory.mktemp("musl")
    # It must count no edges, since the fork server itself calls it.
    run("gcc", "-nostdinc", WITH_MUSL[-1], "-fPIC", "-c", PROGRAMS / "unfortified.c",
        "-o", folder / "unfortified.o")
    return build_twins(folder, lambda cc: cc(
        *WITH_MUSL, request.param, MAIN, COUNT, folder / "unfortified.o", "-o", "program"))


def test_with_musl_runs_are_right_and_forked_aloud(with_musl, tmp_path):
    assert_project_results(assert_same_runs(*with_musl, in_place=False))
    with ForkServer(with_musl[1], [], tmp_path) as server:
        assert server.run(b"a").pid != server.run(b"a").pid
        assert re.fullmatch(r"closurex: forking for each run.* is not glibc.*\n", server.stderr())
    assert read_stats(tmp_path)["mode"] == "fork"


@pytest.mark.parametrize("name", ["CLOSUREX_SEED", "CLOSUREX_RSS_LIMIT_MB"])
def test_with_musl_a_setting_that_needs_glibc_is_refused(name, with_musl):
    said = run(with_musl[1], env={name: "100"}, status=78).stderr
    assert name in said and "glibc" in said


def test_with_musl_a_named_input_file_is_not_called_wrong(with_musl, tmp_path):
    settings = {"CLOSUREX_INPUT_FILE": ".cur_input"}
    with OtherFuzzer(with_musl[1], ["@@"], tmp_path, settings) as server:
        server.run(b"a")
        assert "not glibc" in server.stderr() and "INPUT_FILE" not in server.stderr()
