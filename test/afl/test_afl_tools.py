"""afl-showmap, afl-cmin, afl-tmin and afl-analyze give what they give for the fork server build."""

import re

import pytest

from afl_support import run_tool

# The afl-cmin of 4.04c gives up if the last input crashes.
CORPUS = ["a", "a-again", "bb", "c-crash", "e-exits!!", "f-ends-now", "lll", "v-segfaults", "wxyz"]
routes = pytest.mark.parametrize("args", [["@@"], []], ids=["file", "stdin"])


@pytest.fixture
def both(build, tmp_path):
    """Calls `action(folder, target)` for each build, requires equal results, and returns one."""
    def run(action, *variant):
        results = []
        for name in ("reference", "ours"):
            folder = tmp_path / name
            (folder / "in").mkdir(parents=True)
            for text in CORPUS:
                (folder / "in" / text).write_text(text)
            results.append(action(folder, build(*(variant or ["program.c"]),
                                                reference=name == "reference")))
        assert results[1] == results[0]
        return results[1]
    return run


def succeed(folder, *command, **settings):
    done = run_tool(folder, *command, **settings)
    assert done.returncode == 0, (done.stdout + done.stderr).decode(errors="replace")
    return done


@routes
def test_showmap_of_one_input(both, args):
    def maps(folder, target):
        results = {}
        for text in ("a", "lll", "c-crash"):
            done = run_tool(folder, "afl-showmap", "-r", "-t", "5000", "-o", "map", "--", target,
                            *(f"in/{text}" for _ in args), stdin=text.encode())
            results[text] = done.returncode, (folder / "map").read_text()
        return results

    results = both(maps)
    assert [status for status, _ in results.values()] == [0, 0, 2]
    assert len({edges for _, edges in results.values()}) == 3


@pytest.mark.parametrize("variant, args", [
    (["program.c"], ["@@"]),
    (["program.c"], []),
    (["harness.c", "-DDEFERRED"], []),
    (["harness.c", "-DDEFERRED", "-DSHARED_INPUT"], []),
], ids=["file", "stdin", "deferred", "shared-input"])
def test_showmap_of_a_folder(both, variant, args):
    def maps(folder, target):
        run_tool(folder, "afl-showmap", "-r", "-t", "5000", "-i", "in", "-o", "maps", "--",
                 target, *args)
        return {path.name: path.read_text() for path in (folder / "maps").iterdir()}

    results = both(maps, *variant)
    assert results["a"] == results["a-again"] != results["bb"]


def test_showmap_of_a_whole_corpus(both):
    def coverage(folder, target):
        run_tool(folder, "afl-showmap", "-C", "-t", "5000", "-i", "in", "-o", "map", "--",
                 target, "@@")
        return (folder / "map").read_text().split()

    assert len(both(coverage)) > 10


def minimise_corpus(folder, *target, options=()):
    succeed(folder, "afl-cmin", "-t", "5000", *options, "-i", "in", "-o", "kept", "--", *target)
    return {path.read_text() for path in (folder / "kept").iterdir() if path.is_file()}


@routes
def test_cmin(both, args):
    kept = both(lambda folder, target: minimise_corpus(folder, target, *args))
    assert kept == {"a", "bb", "e-exits!!", "f-ends-now", "lll", "wxyz"}


def test_cmin_of_crashes(both):
    kept = both(lambda folder, target: minimise_corpus(folder, target, "@@", options=["-C"]))
    assert kept == {"c-crash", "v-segfaults"}


def minimise_input(folder, text, *target):
    (folder / "large").write_text(text)
    succeed(folder, "afl-tmin", "-t", "5000", "-i", "large", "-o", "small", "--", *target)
    return (folder / "small").read_text()


@routes
@pytest.mark.parametrize("text, smallest", [("x-some-text-!-more", "x0!"), ("b-some-text", "b")],
                         ids=["crash", "path"])
def test_tmin(both, args, text, smallest):
    small = both(lambda folder, target: minimise_input(folder, text, target, *args))
    assert sorted(small) == sorted(smallest)


def test_tmin_of_a_libfuzzer_harness(build, tmp_path):
    small = minimise_input(tmp_path, "x-some-text-!-more",
                           build("libfuzzer.c", "-fsanitize=fuzzer"))
    assert sorted(small) == sorted("x0!")


@routes
def test_analyze(both, args):
    def picture(folder, target):
        done = succeed(folder, "afl-analyze", "-t", "5000", "-i", "in/a-again", "--", target, *args)
        return re.findall(rb"\[000000\].*", done.stdout + done.stderr)

    [line] = both(picture)
    first, second = re.findall(rb"((?:\x1b\[[\d;]*m)+) [a-] ", line)[:2]
    assert first != second, "the byte that matters is coloured like one that does not"
