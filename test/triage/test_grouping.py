"""Many crash files become one bundle for each bug."""

import hashlib
import shutil
from pathlib import Path

import pytest
from support.build import CPU
from support.sandbox import needs_sandbox
from triage_support import (FIVE_BUGS, Triage, add_crashes, build, campaign, closurex, contents,
                            crashing_inputs, manifest_of)

pytestmark = needs_sandbox


def assert_one_bundle_each(triage, letters):
    by_id = {bug["id"]: bug for bug in triage.bugs}
    assert [bundle.name for bundle in triage.bundles()] == sorted(by_id)
    assert len(by_id) == len(letters)
    for crash in triage.crashes:
        letter = Path(crash["file"]).read_text()[0]
        if letter not in letters:
            assert (crash["status"], crash["runs"]) == ("not reproduced", 10)
            continue
        bug = by_id[crash["bug"]]
        kind, function = FIVE_BUGS[letter]
        functions = [frame["function"] for frame in bug["frames"]]
        assert bug["kind"] == kind and bug["reproduced"] == 10
        assert function in functions if letter == "R" else function == functions[0]


def test_five_bugs_under_asan_give_five_bundles(tmp_path):
    program = build("five_bugs.c", tmp_path / "five_bugs", env={"AFL_USE_ASAN": "1"})
    out = campaign(tmp_path, [program, "@@"], crashing_inputs("HUNRA", 100))
    before = contents(out)
    triage = Triage(out)
    assert_one_bundle_each(triage, "HUNRA")
    assert contents(out) == before

    bug = next(bug for bug in triage.bugs if bug["kind"] == "heap-use-after-free")
    bundle = Path(bug["bundle"])
    manifest, data = manifest_of(bundle), (bundle / "input").read_bytes()
    assert manifest["input"]["sha256"] == hashlib.sha256(data).hexdigest()
    assert manifest["build"]["sanitizers"] == "address" and "LLVM" in manifest["build"]["compiler"]
    assert manifest["crash"]["summary"] == "AddressSanitizer: heap-use-after-free"
    assert manifest["crash"]["signature"] == ["use_after_free", "main"]
    assert (bundle / "input.min").read_bytes() == b"U"
    assert "use_after_free" in (bundle / "report.txt").read_text().partition("freed by")[2]


@pytest.mark.parametrize("flags", [[], ["-static"], ["-s"]], ids=["dynamic", "static", "stripped"])
def test_plain_afl_build_gives_a_bundle_for_each_bug_that_crashes_it(tmp_path, flags):
    build("five_bugs.c", tmp_path / "five_bugs", *flags, reference=True)
    out = campaign(tmp_path, ["./five_bugs"], crashing_inputs("NRA", 18) + [b"U"])
    triage = Triage(out)
    if flags == ["-s"]:
        assert sorted(bug["kind"] for bug in triage.bugs if bug["kind"] != "SEGV") == [
            "assertion-failure", "stack-overflow"]
    else:
        assert_one_bundle_each(triage, "NRA")
    manifest = manifest_of(triage.bundles()[0])
    assert manifest["build"] == {"commit": None, "compiler": None, "flags": None, "sanitizers": ""}
    assert manifest["run"]["clock"] == "real"


def test_program_with_a_configuration_and_an_output_file(tmp_path, five_bugs):
    (tmp_path / "app.conf").write_text("yes")
    out = campaign(tmp_path, [five_bugs, "@@", "app.conf", "result"], crashing_inputs("NA", 6))
    (tmp_path / "result").write_text("the user's")
    triage = Triage(out, cwd=tmp_path / "in")
    assert_one_bundle_each(triage, "NA")
    assert (tmp_path / "result").read_text() == "the user's"
    assert "app.conf, which is not in the bundles; add it with --include" in triage.stderr


def test_the_working_folder_of_a_plain_build_is_given_or_worked_out(tmp_path):
    build("five_bugs.c", tmp_path / "five_bugs", reference=True)
    out = campaign(tmp_path, ["./five_bugs"], [b"A"])
    assert "--cwd" in closurex("triage", out, cwd=tmp_path / "in").stderr
    assert len(Triage(out, "--cwd", "..", cwd=tmp_path / "in").bugs) == 1
    setup = out / "default/fuzzer_setup"
    setup.write_text(setup.read_text().replace(f"'-o' '{out}'", "'-o' 'out'"))
    assert len(Triage(out, cwd=tmp_path / "in").bugs) == 1


def test_every_instance_is_run_with_its_own_command(tmp_path, five_bugs, endings):
    out = campaign(tmp_path / "one", [five_bugs, "@@"], [b"A"])
    other = campaign(tmp_path / "two", [endings], [b"call", b"thread"])
    shutil.move(other / "default", out / "second")
    assert sorted(bug["frames"][0]["function"] for bug in Triage(out).bugs) == [
        "call_null", "failed_assertion", "in_thread"]


def test_different_aborts_in_one_function_are_different_bugs(tmp_path, endings):
    out = campaign(tmp_path, [endings], [b"one assertion", b"another assertion", b"free"])
    assert [bug["kind"] for bug in Triage(out).bugs] == [
        "assertion-failure", "assertion-failure", "heap-corruption"]


@pytest.mark.skipif(CPU != "aarch64", reason="only aarch64 signs return addresses")
def test_stacks_with_signed_return_addresses(tmp_path):
    build("five_bugs.c", tmp_path / "five_bugs", "-mbranch-protection=pac-ret", reference=True)
    triage = Triage(campaign(tmp_path, ["./five_bugs"], crashing_inputs("NA", 2)))
    assert_one_bundle_each(triage, "NA")
    for bundle in triage.bundles():
        assert len(manifest_of(bundle)["crash"]["signature"]) > 1


def test_minimising_does_not_drift_to_another_bug(tmp_path, endings):
    bundle = Triage(campaign(tmp_path, [endings], [b"drift and then ! some more"])).only_bundle()
    assert manifest_of(bundle)["crash"]["signature"][0] == "first_bug"
    assert (bundle / "input.min").read_bytes() == b"drift!"


@pytest.mark.parametrize("debug", ["-g", "-gline-tables-only", "-gdwarf-4"])
def test_inlined_functions_are_frames(tmp_path, debug):
    program = build("inlined.c", tmp_path / "inlined", debug, env={"AFL_DONT_OPTIMIZE": "1"})
    (bug,) = Triage(campaign(tmp_path, [program], [b"!"])).bugs
    assert [(frame["function"], frame["line"]) for frame in bug["frames"]] == [
        ("load", 7), ("inlined", 9), ("outer", 11), ("main", 13)]


def test_libfuzzer_harness_in_cxx(tmp_path):
    program = build("harness.cc", tmp_path / "harness", "-fsanitize=fuzzer")
    (bug,) = Triage(campaign(tmp_path, [program], [b"!a", b"!abc"])).bugs
    assert bug["kind"] == "uncaught-exception"
    assert bug["frames"][0]["function"].startswith("parser::field(")


def test_a_leak_is_a_bug_if_the_campaign_looked_for_leaks(tmp_path):
    program = build("endings.c", tmp_path / "endings", "-pthread", "-fsanitize=address")
    out = campaign(tmp_path / "default", [program], [b"leak"])
    assert Triage(out).crashes[0]["status"] == "not reproduced"
    env = {"ASAN_OPTIONS": "abort_on_error=1:symbolize=0:detect_leaks=1"}
    (bug,) = Triage(campaign(tmp_path / "leaks", [program], [b"leak"], env=env)).bugs
    assert (bug["kind"], bug["frames"][0]["function"]) == ("memory-leak", "leak")


def test_table_and_new_crashes_of_a_known_bug(tmp_path, five_bugs):
    out = campaign(tmp_path, [five_bugs], [b"A long one", b"nothing"])
    bundle = Triage(out).only_bundle()
    before = contents(bundle)
    add_crashes(out / "default", [b"A long one", b"nothing", b"A"])
    done = closurex("triage", "out", cwd=tmp_path)
    row = done.stdout.splitlines()[1].split(maxsplit=5)
    assert row[:5] == [bundle.name, "2", "10", "of", "10"]
    assert row[5].startswith("assertion-failure in failed_assertion (five_bugs.c:")
    assert "1 bug in 3 crash files: 2 reproduced, 1 not reproduced, 0 unknown" in done.stdout
    assert contents(bundle) == before
