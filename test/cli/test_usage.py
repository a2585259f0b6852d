"""The `closurex` command's help, version and answers to a bad command line."""

import re
import subprocess

import pytest

from command_line import assert_refused, closurex
from support import paths


def test_version():
    assert re.fullmatch(r"closurex \d+\.\d+\.\d+\n", closurex("--version").stdout)


@pytest.mark.parametrize("command", ["fuzz", "status", "verify", "import", "send"])
def test_help_lists_the_command_and_its_page_has_every_option(command):
    assert f"\n  {command} " in closurex("--help").stdout
    done = closurex(command, "--help")
    assert done.returncode == 0
    options = re.findall(r"^  (-\S+)", done.stdout, re.MULTILINE)
    page = (paths.ROOT / "docs" / f"{command}.md").read_text()
    assert options and [option for option in options if f"`{option}" not in page] == []


@pytest.mark.parametrize("arguments, phrase", [
    ("", "Usage: closurex COMMAND"),
    ("fizz", "unknown command 'fizz'"),
    ("status", "give one afl-fuzz output folder"),
    ("status a b", "give one afl-fuzz output folder"),
    ("status --fast .", "unknown option --fast"),
    ("status . --min-in-place", "no value after --min-in-place"),
    ("status --min-in-place 101 .", "from 0 to 100"),
    ("status --min-in-place nan .", "from 0 to 100"),
    ("status --min-gain much .", "--min-gain takes a number"),
    ("status --html page.html out", "send the page to a file with >"),
    ("status --html --json .", "not both"),
    ("status --bundles b .", "give --html too"),
    ("status missing", "cannot read the folder missing"),
    ("triage missing", "the folder that follows afl-fuzz's -o"),
    ("status .", "no afl-fuzz instance in ."),
    ("import -o seeds", "no capture"),
    ("import a.pcap", "give one with -o"),
    ("import a.pcap -o seeds", "cannot read a.pcap"),
    ("import a.pcap -o seeds --connect unix:s", "no Unix sockets"),
    ("import a.pcap -o seeds --messages words", "'words' is no framing"),
    ("send input", "no address"),
    ("send input --connect tcp:65536", "a port from 1 to 65535"),
    ("send input --connect unix:s", "cannot read the input input"),
    ("verify -- true", "no corpus"),
    ("verify -i .", "no target"),
    ("verify -x", "unknown option -x"),
    ("verify -t 0", "-t takes a whole number"),
    ("verify --seed -1", "--seed takes a whole number"),
    ("verify --ignore outcome", "--ignore takes stdout, stderr, coverage or files"),
    ("verify --budget 0", "--budget takes a whole number"),
    ("verify -i . -- ./missing", "cannot run ./missing: No such file"),
    ("verify -i . --reference ./missing -- true", "cannot run ./missing"),
    ("verify -i . -- missing", "put ./ before its name"),
    ("verify -i . -- true", "no inputs in ."),
    ("verify -i missing -- true", "cannot read the input missing"),
])
def test_bad_command_line(tmp_path, arguments, phrase):
    assert_refused(closurex(*arguments.split(), cwd=tmp_path), phrase)


def test_output_that_cannot_be_written_is_an_error():
    with open("/dev/full", "w") as full:
        done = subprocess.run([paths.CLOSUREX, "--help"], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2 and b"cannot write to standard output" in done.stderr
