"""Each way of delivering the input, with crashes, hangs and a target that spoils its input file."""

import pytest

from afl_support import HANG_LIMIT, found
from support.switches import is_off

QUICKEST = "file" if is_off("shared-input") else "shared-memory"
ROUTES = {
    "file": dict(args=["@@"]),
    "stdin": dict(args=[]),
    "-f as an argument": dict(args=["named.in"], options=["-f", "named.in"]),
    "-f unannounced": dict(args=[], options=["-f", "named.in"], env={"INPUT": "named.in"}),
}


@pytest.mark.parametrize("route", ROUTES)
def test_inputs_and_crashes_arrive(compare, route):
    ours = compare("a-long-input b c a v e f a", found("a-long-input b e f", crashes="c v"),
                   **ROUTES[route])
    if route in ("file", "stdin"):
        assert ours.closurex_stats()["input"] == QUICKEST


@pytest.mark.parametrize("mark, route",
                         [(b"", QUICKEST), (b"afl_custom_fuzz_send\0", "file")],
                         ids=["plain", "may-deliver"])
def test_other_mutator_keeps_its_input_route_and_its_open_files(build, compare, tmp_path, mark,
                                                                route):
    """The target inherits the script that the mutator is reading, and must not rewind it."""
    mutator = tmp_path / "mutator.so"
    mutator.write_bytes(build.plain_library("script-mutator.c").read_bytes() + mark)
    ours = compare("a c b", found("a b", crashes="c"),
                   env={"AFL_CUSTOM_MUTATOR_LIBRARY": str(mutator)})
    assert ours.closurex_stats()["input"] == route


@pytest.mark.parametrize("args", [["@@"], []], ids=["file", "stdin"])
def test_campaign_goes_on_after_a_hang(compare, args):
    compare("a h b c", found("a b", crashes="c", hangs="h"), args, options=HANG_LIMIT)


@pytest.mark.parametrize("route", ["file", "-f as an argument"])
def test_target_may_tamper_with_its_input_file(compare, route):
    """Append, chmod, delete, move, new file in its place, symlink, truncate, write."""
    compare("A a C a D a M a N a S a T a W a", found("a A C D M N S T W"), **ROUTES[route])


def test_target_may_rewrite_its_standard_input(compare):
    compare("A a T a W a", found("a A T W"), args=[])
