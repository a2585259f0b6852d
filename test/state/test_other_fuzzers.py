"""A fuzzer that only speaks the protocol gets the late snapshot and stats through settings."""

import json
import subprocess

import pytest

from support import paths
from support.forkserver import ForkServer, OtherFuzzer, ProtocolError
from support.stats import read_stats
from support.switches import needs_on

from .sequences import observed

INPUTS = [bytes([step, 7, step + 1, 200 - step]) * (1 + step % 5) for step in range(0, 120, 3)]
SETTINGS = {"CLOSUREX_INPUT_FILE": ".cur_input", "CLOSUREX_OUT_DIR": "stats",
            "CLOSUREX_SNAPSHOT": "late"}


def play(binary, args, folder, env):
    with OtherFuzzer(binary, args, folder, env) as server:
        runs = [observed(server.run(data)) for data in INPUTS]
        server.hang_up()
        return runs, server.stderr()


def compare(program, args, folder, env):
    """Returns the stats and the messages."""
    expected, _ = play(program("file-calls", reference=True), args, folder / "plain", {})
    runs, said = play(program("file-calls"), args, folder / "ours", env)
    assert runs == expected and len(set(map(repr, runs))) > len(INPUTS) / 2
    return read_stats(folder / "ours" / "stats"), said


@needs_on("late-snapshot")
@pytest.mark.parametrize("args", [[], ["@@"], [".cur_input"]],
                         ids=["stdin", "absolute", "relative"])
def test_the_settings_give_the_late_snapshot_and_status(args, program, tmp_path):
    stats, said = compare(program, args, tmp_path, SETTINGS)
    assert (stats["snapshot"], stats["runs"]) == ("late", str(len(INPUTS)))
    assert "closurex" not in said
    report = json.loads(subprocess.check_output(
        [paths.CLOSUREX, "status", "--json", tmp_path / "ours" / "stats"]))
    assert report["instances"][0]["stats"]["runs"] == len(INPUTS)


@needs_on("late-snapshot")
@pytest.mark.parametrize("name", ["", "missing", ".stdout", ".", "x" * 2000], ids=lambda n: n[:9])
def test_a_file_that_is_not_the_input_is_not_trusted(name, program, tmp_path):
    stats, said = compare(program, ["@@"], tmp_path, SETTINGS | {"CLOSUREX_INPUT_FILE": name})
    assert stats["snapshot"] == "main" and "CLOSUREX_INPUT_FILE" in stats["snapshot_reason"]
    assert ("CLOSUREX_INPUT_FILE is ignored" in said) == bool(name)


@pytest.mark.parametrize("name", ["no/such", ".cur_input", "x/" * 600], ids=lambda n: n[:10])
def test_a_folder_that_cannot_be_used_is_refused(name, program, tmp_path):
    with pytest.raises(ProtocolError, match="exit status 78; stderr: .*"):
        OtherFuzzer(program("file-calls"), [], tmp_path, {"CLOSUREX_OUT_DIR": name})
    assert "CLOSUREX_OUT_DIR cannot be used" in (tmp_path / ".stderr").read_text()


def test_what_afl_fuzz_says_comes_first(program, tmp_path):
    with ForkServer(program("file-calls"), ["@@"], tmp_path,
                    SETTINGS | {"CLOSUREX_INPUT_FILE": "missing"}) as server:
        server.run(INPUTS[0])
        assert server.final_stats()["runs"] == "1" and server.stderr() == ""
    assert not (tmp_path / "stats").exists()
