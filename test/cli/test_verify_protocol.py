"""`closurex verify` as a client of fork servers, sound and faulty."""

import sys
from pathlib import Path

import pytest

from command_line import assert_refused, closurex, verify, write_corpus

FAKE = ["--", sys.executable, "-IS", Path(__file__).with_name("fake_server.py")]


def refusal(folder, *arguments):
    write_corpus(folder, ["a", "b"])
    return closurex("verify", "-i", "corpus", *arguments, cwd=folder)


@pytest.mark.parametrize("handshake", ["old", "new"])
@pytest.mark.parametrize("map_size", [100, 9 << 20])
def test_handshake_with_dictionary_and_shared_input(tmp_path, handshake, map_size):
    report = verify(tmp_path, ["a", "b"], *FAKE, handshake, str(map_size), "none")
    assert (report["result"], report["same"], report["all_alike"]) == ("same", 2, False)


@pytest.mark.parametrize("handshake, map_size", [("old", 100), ("new", 9 << 20)])
def test_the_last_edge_of_the_map_is_compared(tmp_path, handshake, map_size):
    [difference] = verify(tmp_path, ["b"], *FAKE, handshake, str(map_size),
                          "last-edge")["differences"]
    assert difference["what"] == [{"aspect": "coverage", "expected": "1 hit", "got": "2 hits",
                                   "where": f"1 edge, first edge {map_size - 1}"}]


def test_a_difference_that_never_comes_back_is_listed_apart(tmp_path):
    report = verify(tmp_path, ["a", "b"], *FAKE, "new", "100", "once")
    assert report["apart"] == [{"input": "corpus/b", "verdict": "unconfirmed",
                                "aspects": ["stdout"]}]


@pytest.mark.parametrize("quirk, result", [("forks none 90", "inconclusive"),
                                           ("forks late 10", "inconclusive"),
                                           ("forks late 90", "same")])
def test_falling_back_midway(tmp_path, quirk, result):
    assert verify(tmp_path, ["a", "b"], *FAKE, "new", "100", quirk)["result"] == result


@pytest.mark.parametrize("quirk, phrases", [
    ("future", ["version 2 of the fork server protocol"]),
    ("dies", ["ended before sending a pid", "corpus/b", "last words"]),
    ("bad-pid", ["pid 0, which is not one of its processes"]),
])
def test_faulty_server(tmp_path, quirk, phrases):
    assert_refused(refusal(tmp_path, "-t", "50", *FAKE, "new", "100", quirk), *phrases)


def test_program_without_a_fork_server(tmp_path):
    assert_refused(refusal(tmp_path, "--", "sh", "-c", "echo no config >&2; exit 7"),
                   "before sending a fork server handshake (exit 7)", "no config")


def test_an_existing_file_is_not_overwritten_by_inputs(tmp_path):
    assert_refused(refusal(tmp_path, "-f", "corpus/a", "--", "true"), "would overwrite")
    assert (tmp_path / "corpus/a").read_text() == "a"
