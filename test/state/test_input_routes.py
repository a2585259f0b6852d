"""Each run gets its own input, whoever starts the program and whenever that first looks for it."""

import shutil

import pytest

from support import forkserver
from support.forkserver import ForkServer
from support.fuzzer import Campaign, fuzz
from support.processes import wait_for
from support.switches import needs_on


def check_sizes(server, sizes=(1, 20, 3, 0, 7)):
    assert [server.run(b"x" * 1000 * size).outcome for size in sizes] == \
        [f"exit {size}" for size in sizes]


@needs_on("shared-input")
@pytest.mark.parametrize("ending, shared", [("", True), (".txt", False), ("2", False)])
def test_a_longer_name_is_another_file(ending, shared, program, tmp_path):
    with ForkServer(program("input-size"), ["@@" + ending], tmp_path) as server:
        server.input_path = tmp_path / f".cur_input{ending}"
        check_sizes(server)
        assert server.by_shmem == shared


def test_a_fuzzer_with_room_for_larger_inputs_keeps_its_file(program, tmp_path, monkeypatch):
    monkeypatch.setattr(forkserver, "MAX_INPUT", 4 << 20)
    with ForkServer(program("input-size"), [], tmp_path) as server:
        assert not server.by_shmem


def test_a_length_limit_past_shared_memory_keeps_the_file(program, tmp_path):
    env = {"AFL_INPUT_LEN_MAX": "2000000"}
    with ForkServer(program("input-size"), [], tmp_path, env) as server:
        assert not server.by_shmem


@needs_on("shared-input")
def test_options_are_the_fuzzers_own_behind_a_script(program, tmp_path):
    """Neither the shell's -c nor the fuzzer's other name matters."""
    launcher = [shutil.which("sh"), "-c", '"$@"; exit', "sh"]
    with ForkServer(program("input-size"), ["@@"], tmp_path, launcher=launcher) as server:
        check_sizes(server)
        assert server.by_shmem


@needs_on("shared-input")
def test_a_resumed_campaign_finds_its_input_file(program, tmp_path):
    (tmp_path / "tmp").mkdir()
    target, env = [program("input-size"), "@@"], {"AFL_TMPDIR": str(tmp_path / "tmp")}
    first = fuzz(tmp_path, target, execs=50, env={"CLOSUREX_MODE": "fork"})
    stats = first.instance / "closurex_stats"
    stats.unlink()
    with Campaign(tmp_path, target, execs=None, options=["-i", "-"], env=env) as campaign:
        wait_for(stats.exists, "the first statistics")
        assert campaign.closurex_stats()["input"] == "shared-memory"


@pytest.mark.parametrize("place, way, args", [
    *(("INIT", way, []) for way in ("open", "map", "limit")),
    *(("LOOP", way, []) for way in ("open", "map", "limit", "read")),
    ("LOOP", "open", ["@@"])])
def test_input_reached_before_the_snapshot(place, way, args, program, tmp_path):
    with ForkServer(program("early-input", f"-D{place}"), args, tmp_path, {"EARLY": way}) as server:
        assert [server.run(bytes([byte]) * 10000).outcome for byte in range(1, 30)] == \
            [f"exit {byte}" for byte in range(1, 30)]


def test_another_link_to_the_input_file_is_left_alone(program, tmp_path):
    (tmp_path / "kept").touch()
    (tmp_path / ".cur_input").hardlink_to(tmp_path / "kept")
    with ForkServer(program("input-size"), ["@@"], tmp_path) as server:
        check_sizes(server)
    assert (tmp_path / "kept").read_bytes() == b""
