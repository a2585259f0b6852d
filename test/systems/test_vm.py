"""`--vm` under a real QEMU, with the kernel in /boot."""

import os
import select
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from fuzz.launcher import Launcher, plant_files
from support import paths
from support.build import compile_program
from support.processes import wait_for
from support.sandbox import needs_sandbox
from triage.triage_support import Triage, build, campaign, closurex, contents, manifest_of

TESTS = Path(__file__).parent.parent
KERNELS = [path for path in Path("/boot").glob("vmlinuz-*") if os.access(path, os.R_OK)]
REAL_FILES = {"CLOSUREX_FILES": "real"}  # so that only the machine stands in the way
PATIENCE = 400  # for an emulated machine on a busy host

pytestmark = [
    needs_sandbox,
    pytest.mark.skipif(not shutil.which("qemu-system-x86_64"), reason="QEMU is not installed"),
    pytest.mark.skipif(not KERNELS, reason="/boot has no readable kernel")]


@pytest.fixture
def folder():
    """Where a machine sees only what it is shown, and with a name that QEMU would cut."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", suffix=",a b") as name:
        Path(name, "seeds").mkdir()
        Path(name, "seeds/a").write_text("seed")
        compile_program(TESTS / "fuzz/programs/subject.c", Path(name, "subject"), "-g")
        yield Path(name)


def emulators_of(folder):
    """The processes, of QEMU or of its sandbox, that mention the folder."""
    listed = subprocess.check_output(["ps", "-eww", "-o", "args"], text=True).splitlines()
    return [line for line in listed if "qemu-system" in line and folder.name.split(",")[0] in line]


@pytest.mark.parametrize("way", [[], ["--no-sandbox"]], ids=["sandboxed QEMU", "bare QEMU"])
def test_a_careless_target_harms_nothing_and_reaches_nothing(folder, tmp_path, way):
    """test/fuzz shows that the same target does all this harm where it is not confined."""
    planted = plant_files(folder, tmp_path)
    inner = Path("/run/closurex/out")
    with socket.create_server(("127.0.0.1", 0)) as listener, Launcher(
            folder, "--vm", *way, "-j", "1", "--no-triage", "./subject", *planted,
            folder / "out/main/crashes/*", inner / "other/queue/*", inner / ".kept/main/crashes/*",
            str(listener.getsockname()[1]), env={"CARELESS": "yes"} | REAL_FILES) as launcher:
        wait_for(lambda: list(folder.glob("out/.kept/main/crashes/id:0*")), "a crash", PATIENCE)
        status = closurex("status", "out/main", cwd=folder).stdout
        assert emulators_of(folder) and launcher.stop() == 0
        assert not select.select([listener], [], [], 0)[0]
    assert "out/main (running)" in status and "died" not in launcher.log()
    assert [path.read_text() for path in planted] == 5 * ["planted"]
    assert list(folder.glob("out/main/crashes/id*")) and not emulators_of(folder)
    assert "in-place" in (folder / "out/main/closurex_stats").read_text()


def test_a_full_working_folder_is_thrown_away_and_a_killed_launcher_leaves_no_machine(folder):
    words = ["--vm", "-j", "1", "--no-triage", "--scratch", "20", "./subject", "big"]
    with Launcher(folder, *words, env={"CARELESS": "fill"} | REAL_FILES) as launcher:
        wait_for(lambda: "main wrote more than 20 MB" in launcher.log(), "a restart", PATIENCE)
        wait_for(lambda: emulators_of(folder), "the next machine")
        launcher.stop(signal.SIGKILL)
    wait_for(lambda: not emulators_of(folder), "the machine to end")
    assert not (folder / "big").exists()


def test_a_campaign_ends_with_its_bugs(folder):
    with Launcher(folder, "--vm", "-j", "1", "./subject") as launcher:
        wait_for(lambda: launcher.kept("main"), "a crash", PATIENCE)
        launcher.process.send_signal(signal.SIGTERM)
        assert launcher.process.wait(PATIENCE) == 0
    assert "ABRT in main (subject.c:" in launcher.log() and "replay --vm" in launcher.log()
    (bundle,) = folder.glob("bundles/[!.]*")
    assert "CLOSUREX_FILES=rollback" in manifest_of(bundle)["run"]["environment"]
    assert len((bundle / "input.min").read_bytes()) == 1 and not emulators_of(folder)
    done = closurex("triage", "out", cwd=folder)
    assert done.returncode == 2 and "was fuzzed in a virtual machine" in done.stderr


def test_triage_and_replay_of_a_target_that_needs_root(tmp_path):
    tree, leftover = tmp_path / "tree", Path("/etc") / tmp_path.name
    (tree / "data").mkdir(parents=True)
    (tree / "data/setting").write_text("y")
    program = compile_program(TESTS / "systems/programs/rooted.c", tree / "rooted", "-g")
    out = campaign(tree, [program, "data/setting", leftover], [b"Panic", b"Mount", b"Mount too"])
    (out / "default/hangs/id:000000").write_text("Loop")
    triage = Triage(out, "--vm", "-j", "1", "--include", "data", "--hang-timeout", "3", status=1)
    assert [crash["status"] for crash in triage.crashes] == ["unknown"] + 2 * ["reproduced"]
    assert "Kernel panic" in triage.crashes[0]["reason"] and not leftover.exists()
    bugs = {bug["title"].split(" (")[0]: bug for bug in triage.bugs}
    assert {title: bug["reproduced"] for title, bug in bugs.items()} == {
        "ABRT in mount_one": 10, "hang in loop": 3}

    bundle = Path(shutil.move(bugs["ABRT in mount_one"]["bundle"], tmp_path / "moved"))
    shutil.rmtree(tree)
    done = closurex("replay", "--vm", bundle, cwd=tmp_path)
    assert done.returncode == 1 and "Nothing differs" in done.stdout and "same bug" in done.stdout
    done = closurex("replay", bundle, cwd=tmp_path)
    assert done.returncode == 125 and "virtual machine (--vm): off, recorded on" in done.stdout


def test_a_bundle_from_the_sandbox_replays_with_its_own_libraries(tmp_path):
    tree, flags = tmp_path / "tree", ["-g", "-fsanitize=address"]
    build("library.c", tree / "lib/libparse.so", "-DLIBRARY", "-shared", "-fPIC", *flags)
    program = build("library.c", tree / "program", f"-L{tree}/lib", "-lparse", *flags)
    out = campaign(tree, [program], [b"!"], env={"LD_LIBRARY_PATH": f"{tree}/lib"})
    bundle = Path(shutil.move(Triage(out).only_bundle(), tmp_path / "moved"))
    shutil.rmtree(tree)
    before = contents(bundle)
    done = closurex("replay", "--vm", "--timeout", "120", bundle, cwd=paths.ROOT)
    assert done.returncode == 1 and "so the bundle's are used" in done.stdout
    assert done.stdout.endswith(f"stack hash {manifest_of(bundle)['crash']['stack_hash']}\n")
    assert "AddressSanitizer: SEGV" in done.stderr and contents(bundle) == before
    assert not tree.exists()
