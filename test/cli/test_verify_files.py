"""`closurex verify` compares the files that runs write, wherever and however they write them."""

import subprocess
import sys

import pytest

from command_line import build, closurex, verify, write_corpus


@pytest.fixture(scope="module")
def writer(tmp_path_factory):
    return build("writer", tmp_path_factory.mktemp("writer"))


@pytest.fixture
def elsewhere(tmp_path_factory):
    return tmp_path_factory.mktemp("elsewhere")


def test_every_way_of_writing_is_the_same_beside_another_writer(tmp_path, writer, elsewhere):
    inputs = "plain append elsewhere name device rename folder map mode repeat".split()
    (tmp_path / "log").write_text("from an earlier campaign\n")
    busy = "import time\nwhile True: print(time.time(), flush=True); time.sleep(0.001)"
    with (tmp_path / "busy").open("w") as output, \
            subprocess.Popen([sys.executable, "-c", busy], stdout=output) as other:
        try:
            report = verify(tmp_path, inputs, "--", writer, elsewhere)
        finally:
            other.kill()
    assert (report["result"], report["same"]) == ("same", len(inputs))
    assert report["files"]["compared"] == [
        f"{elsewhere}/far", *"log mapped moded name-0 renamed repeated result sub/inner".split()]
    assert (tmp_path / "log").read_text().startswith("from an earlier campaign\nappend\n")


@pytest.mark.parametrize("way, where, expected, got", [
    ("plain", "result, line 2", "0", "1"),
    ("append", "log, line 2", "0", "1"),
    ("elsewhere", "{}/far, line 2", "0", "1"),
    ("rename", "renamed, line 2", "0", "1"),
    ("folder", "sub/inner, line 2", "0", "1"),
    ("map", "mapped, line 1", "0", "1"),
    ("repeat", "repeated, line 2", "(the output has ended)", "0"),
    ("name", "name-0", "written, with mode 0600", "(not written)"),
    ("mode", "moded", "written, with mode 0600", "written, with mode 0700"),
])
def test_leak_into_a_file_alone(tmp_path, writer, elsewhere, way, where, expected, got):
    report = verify(tmp_path, [f"{way} leak"], "--", writer, elsewhere)
    [difference] = report["differences"]
    assert difference["what"] == [dict(aspect="files", where=where.format(elsewhere),
                                       expected=expected, got=got)]


def test_leak_into_a_file_that_is_named_after_the_input(tmp_path, writer):
    [difference] = verify(tmp_path, ["beside leak"], "--", writer, "@@")["differences"]
    assert difference["what"][0]["where"].endswith("/.cur_input.out, line 2")


def test_file_is_seen_after_a_flood_of_writes(tmp_path, writer):
    report = verify(tmp_path, ["flood", *(f"plain {number}" for number in range(15))], "--", writer)
    assert (report["same"], report["files"]["compared"]) == (16, ["even", "last", "odd", "result"])


@pytest.mark.parametrize("way, pattern", [("clock", "*.log"), ("pid", "./pid-*")])
def test_file_that_varies_is_named_and_can_be_left_out(tmp_path, writer, way, pattern):
    report = verify(tmp_path, [way], "--", writer)
    assert (report["result"], report["apart"][0]["aspects"]) == ("inconclusive", ["files"])
    assert report["files"]["unstable"] and "result" not in report["files"]["unstable"]
    report = verify(tmp_path, [], "--ignore-file", pattern, "--", writer)
    assert (report["same"], report["files"]["compared"]) == (report["inputs"], ["result"])
    # A file that is named after the pid costs every run its process, so none ran in place.
    assert report["result"] == ("same" if way == "clock" else "inconclusive")


def test_files_can_be_left_out_altogether(tmp_path, writer):
    report = verify(tmp_path, ["plain leak"], "--ignore", "files", "--", writer)
    assert (report["result"], report["files"]["compared"]) == ("same", [])


def test_reference_gives_the_files_and_the_text_names_them(tmp_path, writer):
    write_corpus(tmp_path, ["plain leak", "append"])
    done = closurex("verify", "-i", "corpus", "-t", "10000", "--reference",
                    build("writer", tmp_path, reference=True), "--", writer, cwd=tmp_path)
    assert done.returncode == 1
    assert "  files, result, line 2\n    reference:   0\n    ClosureX:    1\n" in done.stdout
    assert "2 inputs: 1 same, 1 different\n" in done.stdout
    assert "Files compared: log, result\n" in done.stdout


def test_what_a_harness_opens_before_its_loop_is_no_difference(tmp_path):
    report = verify(tmp_path, ["a", "b", "log"], "--", build("logging-loop", tmp_path))
    assert (report["result"], report["same"]) == ("same", 3)
    assert report["files"] == {"compared": ["out"], "unstable": [], "set_up": ["set-up"]}
