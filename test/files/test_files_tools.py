"""Rollback under afl-fuzz, AFL++'s other tools, closurex's commands, and with no fuzzer."""

import json
import os
import subprocess

import pytest

from file_trees import (CHILD, CRASH, CREATE, OVERWRITE, RENAME, SHELL, UNLINK, await_guardians,
                        listing, program, serve, settings, step)
from support import paths
from support.build import cached_program
from support.fuzzer import fuzz
from support.processes import wait_for
from support.sandbox import needs_sandbox

DAMAGE = (step(OVERWRITE, "a") + step(UNLINK, "b") + step(RENAME, "d", "two", CHILD)
          + step(CREATE, "new"))
PACKER = paths.TESTS / "files/programs/packer.c"


def call(folder, journals, *command, data=b"", **more):
    return subprocess.run(command, cwd=folder, env=os.environ | settings(journals, **more),
                          input=data, capture_output=True)


@pytest.mark.parametrize("ending, status", [(b"", 0), (step(SHELL, "big"), 0), (step(CRASH), -6)])
def test_with_no_fuzzer(folder, journals, ending, status):
    before = listing(folder)
    done = call(folder, journals, program(), data=DAMAGE + ending)
    assert (done.returncode, done.stderr) == (status, b"")
    assert done.stdout.split(b"\n")[1].startswith(b"0 0 0 0")
    assert listing(folder) == before and not list(journals.glob("journal-*"))


def test_the_streams_that_it_was_given_are_left_alone(folder, journals):
    (folder / "tree/new").symlink_to("/dev/stdout")
    call(folder, journals, "sh", "-c", '"$0" >>printed', program(),
         data=step(OVERWRITE, "new", "lost"))
    assert (folder / "printed").read_text().startswith("lost")


def test_a_run_may_start_another_closurex_build(folder, journals):
    (folder / "text").write_text("text")
    done = call(folder, journals, cached_program(PACKER), "text", cached_program(PACKER))
    assert (done.returncode, done.stderr) == (0, b"")
    assert [path.name for path in folder.glob("text*")] == ["text"]


@pytest.mark.parametrize("command", ["afl-showmap -o map -- {} seeds/1",
                                     "afl-showmap -i seeds -o maps -- {} @@",
                                     "afl-tmin -i seeds/1 -o small -- {} @@"])
def test_afl_tools(folder, journals, command):
    before = listing(folder)
    (folder / "seeds").mkdir()
    for name in "123":
        (folder / "seeds" / name).write_bytes(DAMAGE)
    done = call(folder, journals, *(word.format(program()) for word in command.split()))
    assert done.returncode == 0, done
    await_guardians(journals)
    assert listing(folder) == before
    assert len({path.read_text() for path in folder.glob("maps/*")}) == ("maps" in command)


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_sanitizers(folder, journals, sanitizer):
    before = listing(folder)
    with serve(program(f"-fsanitize={sanitizer}"), folder, journals) as server:
        assert len({server.run(DAMAGE).stdout for _ in range(3)}) == 1
        assert listing(folder) == before
        assert int(server.final_stats()["files_changes"])


def warnings_of(campaign):
    report = subprocess.run([paths.CLOSUREX, "status", "--json", campaign.out], capture_output=True)
    return {warning["kind"]: warning
            for warning in json.loads(report.stdout)["instances"][0]["warnings"]}


def test_status_suggests_rollback_to_a_program_that_finds_its_output(tmp_path):
    campaign = fuzz(tmp_path, [cached_program(PACKER), "@@"], execs=500)
    wait_for(lambda: "files-left" in warnings_of(campaign), "the target's last stats")
    warning = warnings_of(campaign)["files-left"]
    assert ".cur_input.z" in warning["message"] and "CLOSUREX_FILES=rollback" in warning["cure"]
    assert not campaign.saved("crashes")


@pytest.fixture(scope="module")
def campaign(tmp_path_factory):
    folder = tmp_path_factory.mktemp("campaign")
    return fuzz(folder, [cached_program(PACKER), "@@"], execs=1000,
                env=settings(folder / "journals"))


def test_with_rollback_it_is_fuzzed(campaign):
    assert campaign.saved("crashes") and campaign.fuzzer_stats()["stability"] == "100.00%"
    assert "files-left" not in warnings_of(campaign)
    assert not list(campaign.out.rglob("*.z"))


def test_without_a_fork_server(tmp_path, journals):
    campaign = fuzz(tmp_path, [cached_program(PACKER), "@@"], execs=80,
                    env=settings(journals, AFL_NO_FORKSRV="1"))
    await_guardians(journals)
    assert campaign.saved("crashes") and not list(campaign.out.rglob("*.z"))


@pytest.mark.parametrize("options", [pytest.param([], marks=needs_sandbox), ["--no-sandbox"]])
def test_triage_and_replay(campaign, tmp_path, options):
    environment = os.environ | {"CLOSUREX_JOURNAL": str(tmp_path / "journals")}
    done = subprocess.run([paths.CLOSUREX, "triage", *options, "--json", "-o", tmp_path / "bugs",
                           campaign.out], capture_output=True, text=True, env=environment)
    [bug] = json.loads(done.stdout)["bugs"]
    assert "not in the bundles" not in done.stderr
    again = subprocess.run([paths.CLOSUREX, "replay", *options, tmp_path / "bugs" / bug["id"]],
                           capture_output=True, text=True, env=environment)
    assert again.returncode == 1, again  # it still crashes
    assert not list(tmp_path.rglob("*.z"))


@pytest.mark.parametrize("text, status", [("plain", 0), ("leak", 1)])
def test_verify_compares_what_is_rolled_back(tmp_path, journals, text, status):
    (tmp_path / "seed").write_text(text)
    done = call(tmp_path, journals, paths.CLOSUREX, "verify", "--json", "-i", "seed", "-f", "in",
                "--", cached_program(PACKER), "@@")
    assert done.returncode == status, done
    assert json.loads(done.stdout)["files"]["compared"] == ["in.z"]
    assert not (tmp_path / "in.z").exists()
