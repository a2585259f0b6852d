"""afl-fuzz's options and variables give what they give for the fork server build."""

from pathlib import Path

import pytest

from afl_support import HANG_LIMIT, afl_file, afl_version, found


def input_paths(campaign):
    return {Path(text) for _, text in campaign.notes("path")}


def test_extension(compare):
    ours = compare("a c b", found("a b", crashes="c"), options=["-e", "png"])
    assert {path.suffix for path in input_paths(ours)} == {".png"}


@pytest.mark.parametrize("args", [["@@"], []], ids=["file", "stdin"])
def test_temporary_folder(compare, tmp_path, args):
    (tmp_path / "scratch").mkdir()
    ours = compare("a c b", found("a b", crashes="c"), args,
                   env={"AFL_TMPDIR": str(tmp_path / "scratch")})
    assert {path.parent.name for path in input_paths(ours)} == ({"scratch"} if args else set())


def test_memory_limit(compare):
    compare("a m b", found("a b", crashes="m"), options=["-m", "100"])


def test_no_memory_limit(compare):
    compare("a m b", found("a m b"), options=["-m", "none"])


def test_crash_exploration(compare):
    crashes = "v x-!" if afl_version() < (5, 0) else ""  # AFL++ 5 keeps them in the queue only
    compare("a v b x-!", found("v x-!", crashes), seed="c", options=["-C"], in_place=False)


def test_file_kept_between_runs(compare):
    compare("a-long-input b W c a", found("a-long-input b W", crashes="c"), options=["-N"])


def test_longest_input(compare):
    compare("a-long-input b", found("a-lo b"), runs=["a-lo", "b"], options=["-G", "4"])


def test_preloaded_library(build, compare):
    compare("a p b", found("a b", crashes="p"),
            env={"AFL_PRELOAD": str(build.plain_library("preload.c"))})


def test_preloaded_allocator(compare):
    compare("a l o l b", found("a l b", crashes="o"),
            env={"AFL_PRELOAD": str(afl_file("libdislocator.so"))})


@pytest.mark.parametrize("code, queue, crashes", [
    ("42", "a b f", "e"),
    ("3", "a b e", "f"),
    ("19", "a b e f", ""),  # what afl-fuzz reads into the status of a stopped persistent child
])
def test_crash_exit_code(compare, code, queue, crashes):
    compare("a e b f a", found(queue, crashes), env={"AFL_CRASH_EXITCODE": code})


def test_kill_signal(compare):
    """`t` handles the signal; its handler must be gone when `h` is killed.

    afl-fuzz saves only the first of two hangs that are so alike.
    """
    ours = compare("t a h b", found("a b", hangs="t"), options=HANG_LIMIT,
                   env={"AFL_KILL_SIGNAL": "15"})
    assert len(ours.notes("signal")) == 1


def test_no_fork_server(compare):
    compare("a c b", found("a b", crashes="c"), env={"AFL_NO_FORKSRV": "1"}, in_place=False)


@pytest.mark.parametrize("variable", ["AFL_SKIP_BIN_CHECK", "AFL_PERSISTENT",
                                      "AFL_EARLY_FORKSERVER"])
def test_variable_that_changes_the_start(compare, variable):
    compare("a c e b", found("a b e", crashes="c"), env={variable: "1"})


@pytest.mark.parametrize("first_build", ["ours", "reference"])
def test_resume(build, scripted, first_build):
    """Also takes over a campaign that the fork server build began."""
    scripted([build("program.c", reference=first_build == "reference"), "@@"], "a c")
    resumed = scripted([build("program.c"), "@@"], "a2 b v", options=["-i", "-"])
    assert resumed.findings().queue == {"a", "b"}
    assert "v" in resumed.findings().crashes
    assert resumed.notes("stale") == [] and resumed.in_place()
