"""Bugs that share a way of dying are told apart, and hangs are placed where they loop."""

import json
import shutil
import subprocess
from pathlib import Path

import pytest
from support.sandbox import needs_sandbox
from triage_support import PROGRAMS, Triage, build, campaign, closurex, manifest_of

pytestmark = needs_sandbox


def top_functions(triage):
    return sorted(bug["frames"][0]["function"] for bug in triage.bugs)


def reporting_campaign(folder, function, *flags):
    program = build("reporters.c", folder / "reporters", "-O0", f"-DFAIL={function}", *flags)
    return campaign(folder, [program], [b"H", b"T", b"T again"])


@pytest.mark.parametrize("function", ["check_failed", "give_up"])
def test_the_programs_own_way_of_dying(tmp_path, function):
    assert top_functions(Triage(reporting_campaign(tmp_path, function))) == [
        "read_header", "read_table"]


def test_glibs_way_of_dying(tmp_path):
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", "glib-2.0"], text=True)
    triage = Triage(reporting_campaign(tmp_path, "g_error", "-DGLIB", *flags.split()))
    assert sorted(manifest_of(bundle)["crash"]["signature"] for bundle in triage.bundles()) == [
        ["read_header", "main"], ["read_table", "main"]]


def test_frames_that_the_user_skips_stay_skipped_in_a_replay(tmp_path):
    out = reporting_campaign(tmp_path, "step_one")
    assert top_functions(Triage(out)) == ["step_three"]
    triage = Triage(out, "--skip-frame", "step_*")
    assert top_functions(triage) == ["read_header", "read_table"]
    done = closurex("replay", triage.bugs[0]["bundle"], cwd=tmp_path)
    assert "same bug: ABRT in read_header" in done.stdout


def test_a_bundle_that_the_first_release_grouped_otherwise_is_the_same_bug(tmp_path):
    bundle = Path(Triage(reporting_campaign(tmp_path, "check_failed")).bugs[0]["bundle"])
    manifest = manifest_of(bundle)
    for later in ("grouping", "skipped_frames", "hangs_count"):
        del manifest["run"][later]
    manifest["crash"] |= {"signature": ["stop_process", "log_fatal", "check_failed"],
                          "stack_hash": "4bdd29e81a67ecff"}  # as release 0.1.0 wrote them
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    last = closurex("replay", bundle, cwd=tmp_path).stdout.splitlines()[-1]
    assert last.startswith("same bug") and last.endswith("4bdd29e81a67ecff")


@pytest.mark.parametrize("flags", ["-Cpanic=abort -Cforce-unwind-tables", "-g"],
                         ids=["aborting", "unwinding"])
def test_rust_panics(tmp_path, flags):
    if flags == "-g" and subprocess.check_output(["rustc", "-V"]).split()[1] < b"1.81":
        pytest.skip("before Rust 1.81, unwinding into C is undefined")
    subprocess.run(["rustc", "--crate-type=staticlib", *flags.split(), PROGRAMS / "panics.rs"],
                   cwd=tmp_path, check=True)
    program = build("panics_main.c", tmp_path / "panics", tmp_path / "libpanics.a", "-ldl", "-lm")
    triage = Triage(campaign(tmp_path, [program], [b"A", b"B", b"Z"]))
    assert [(bug["kind"], bug["crashes"]) for bug in triage.bugs] == [
        ("rust-panic", 2), ("rust-panic", 1)]
    if flags == "-g":
        assert [bug["sites"] for bug in triage.bugs] == [["panics.rs:8"], ["panics.rs:13"]]
    else:
        assert [manifest_of(Path(bug["bundle"]))["crash"]["signature"][0]
                for bug in triage.bugs] == ["panics::header", "panics::length"]


def test_hangs_are_grouped_by_the_call_that_never_returns(tmp_path):
    program = build("loops.c", tmp_path / "loops", "-pthread")
    out = campaign(tmp_path, [program], [], seeds=[b"x"])
    for index, data in enumerate([b"T", b"T again", b"I", b"W", b"S", b"A", b"quick"]):
        (out / f"default/hangs/id:{index:06}").write_bytes(data)
    assert Triage(out, "--no-hangs").bugs == []
    triage = Triage(out, "--hang-timeout", "1", "-j", "4")
    assert [(bug["kind"], bug["frames"][0]["function"], bug["hangs"]) for bug in triage.bugs] == [
        ("hang", "scan_table", 2), ("hang", "scan_index", 1), ("hang", "wait_for_peer", 1),
        ("hang", "spin_in_thread", 1), ("ABRT", "main", 1)]
    assert triage.summary["hang_counts"] == {"reproduced": 6, "not reproduced": 1, "unknown": 0}
    assert triage.crashes == [] and not any(triage.summary["counts"].values())

    bundle = triage.bugs[2]["bundle"]
    done = closurex("replay", bundle, cwd=tmp_path)
    assert done.returncode == 1 and "same bug: hang in wait_for_peer" in done.stdout
    assert "Still running after 1 s" in done.stderr
    mended = shutil.which("true")
    assert closurex("replay", bundle, "--target", mended, cwd=tmp_path).returncode == 0
