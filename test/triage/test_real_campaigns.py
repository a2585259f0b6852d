"""What real campaigns' folders hold beside plain crash files."""

import codecs
import subprocess

import pytest
from support import paths
from support.sandbox import fake_bubblewrap, needs_sandbox
from triage_support import Triage, build, campaign, closurex, manifest_of

pytestmark = needs_sandbox
TARGET_ENV = {"AFL_TARGET_ENV": "A=1  MODE='two words' B=\"it's=\""}


@pytest.fixture(scope="module")
def settings(tmp_path_factory):
    return build("settings.c", tmp_path_factory.mktemp("settings") / "settings")


def test_the_targets_own_variables_apply(tmp_path, settings):
    bundle = Triage(campaign(tmp_path, [settings], [b"!"], env=TARGET_ENV)).only_bundle()
    assert {"A=1", "MODE=two words", "B=it's="} <= set(manifest_of(bundle)["run"]["environment"])


def test_another_placeholder(tmp_path, settings):
    out = campaign(tmp_path, [settings, "@@", "INPUT"], [b"! and more"], env=TARGET_ENV)
    setup = out / "default/fuzzer_setup"  # AFL++ 4 does not know the variable
    setup.write_text(setup.read_text().replace("\n", "\nAFL_INPUT_PLACEHOLDER=INPUT\n", 1))
    assert (Triage(out).only_bundle() / "input.min").read_bytes() == b"!"


def test_traces_and_records_are_not_crashes(tmp_path, five_bugs):
    crashes = campaign(tmp_path, [five_bugs], []) / "default/crashes"
    for name in ("id:0", "id:0.txt", "id:0.core", "id:1.txt", "RECORD:000000,cnt:000001"):
        (crashes / name).write_text("A")
    assert [crash["file"] for crash in Triage(tmp_path / "out").crashes] == [
        str(crashes / "id:0"), str(crashes / "id:1.txt")]


def test_a_huge_crash_file_and_a_manifest_with_a_byte_order_mark(tmp_path, five_bugs):
    bundle = Triage(campaign(tmp_path, [five_bugs], [b"A" * 60_000_000])).only_bundle()
    assert (bundle / "input.min").stat().st_size < 60_000_000
    manifest = bundle / "manifest.json"
    manifest.write_bytes(codecs.BOM_UTF8 + manifest.read_bytes().replace(b"\n", b"\r\n"))
    assert "same bug" in closurex("replay", bundle, cwd=tmp_path).stdout


@pytest.mark.parametrize("restricted", "01")
def test_apparmor_is_named_if_it_refuses_the_sandbox(tmp_path, five_bugs, restricted):
    out = campaign(tmp_path, [five_bugs], [b"A"])
    (tmp_path / "kernel").mkdir()
    (tmp_path / "kernel/apparmor_restrict_unprivileged_userns").write_text(f"{restricted}\n")
    env = fake_bubblewrap(tmp_path / "bin", "echo bwrap: setting up uid map: denied >&2; exit 1")
    done = subprocess.run(
        ["bwrap", "--dev-bind", "/", "/", "--ro-bind", tmp_path / "kernel", "/proc/sys/kernel",
         "--setenv", "PATH", env["PATH"], paths.CLOSUREX, "triage", out],
        cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "the sandbox cannot start" in done.stderr
    assert ("AppArmor" in done.stderr) == (restricted == "1")
