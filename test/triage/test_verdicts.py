"""What each crash ends as, and what a run can see and do."""

import os
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import paths
from support.forkserver import ForkServer
from support.fuzzer import Campaign
from support.processes import running, wait_for
from support.sandbox import fake_bubblewrap, needs_sandbox
from triage_support import Triage, build, campaign, closurex, crashing_inputs, manifest_of


@pytest.fixture
def host_folder():
    """A folder that is neither in /tmp nor the working folder, and so is read-only to a run."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as folder:
        yield Path(folder)


@needs_sandbox
@pytest.mark.parametrize("word, options, reason", [
    (b"hang", ["--timeout", "1"], "still running after 1 s"),
    (b"grow", ["--memory", "50"], "more than 50 MB"),
    (b"kill", [], "SIGKILL")])
def test_our_limits_and_the_machine_give_unknown(tmp_path, endings, word, options, reason):
    triage = Triage(campaign(tmp_path, [endings], [word]), *options, status=1)
    assert triage.crashes[0]["status"] == "unknown" and reason in triage.crashes[0]["reason"]
    assert triage.bundles() == []


@needs_sandbox
def test_a_missing_library_gives_unknown(tmp_path):
    library = build("library.c", tmp_path / "libparse.so", "-DLIBRARY", "-shared", "-fPIC")
    out = campaign(tmp_path, [build("library.c", tmp_path / "program", library)], [b"!"])
    library.unlink()
    (crash,) = Triage(out, status=1).crashes
    assert crash["status"] == "unknown" and "libparse.so" in crash["reason"]


@needs_sandbox
def test_a_crash_that_needs_aslr_is_found_unpinned(tmp_path, endings):
    triage = Triage(campaign(tmp_path, [endings], [b"aslr"]))
    run = manifest_of(triage.only_bundle())["run"]
    assert (run["aslr"], run["seed"], triage.bugs[0]["pinned"]) == (True, None, False)
    assert closurex("replay", triage.only_bundle(), cwd=tmp_path).returncode == 1


@needs_sandbox
def test_a_crash_that_depends_on_the_clock_and_on_chance_comes_back(tmp_path):
    program, env = build("by_chance.c", tmp_path / "by_chance"), {"CLOSUREX_SEED": "77"}
    with ForkServer(program, [], tmp_path / "server", env=env) as server:
        crash = b"!" + server.run(b"?").stdout
        assert server.run(crash).outcome == "signal SIGABRT"
    out = campaign(tmp_path, [program], [crash], env=env)
    assert Triage(out, "--env", "CLOSUREX_SEED=78").crashes[0]["status"] == "not reproduced"
    manifest = manifest_of(Triage(out).only_bundle())
    assert manifest["crash"]["reproduced"] == 10
    assert (manifest["run"]["seed"], manifest["run"]["clock"]) == ("77", "fixed")


@needs_sandbox
def test_the_campaigns_address_space_limit_applies(tmp_path, endings):
    out = campaign(tmp_path, [endings], [b"reserve"], options=["-m", "200"])
    assert [bug["reproduced"] for bug in Triage(out).bugs] == [10]


@needs_sandbox
def test_the_campaigns_crash_exit_code_counts(tmp_path, endings):
    out = campaign(tmp_path, [endings], [b"exit"], env={"AFL_CRASH_EXITCODE": "42"})
    assert [bug["kind"] for bug in Triage(out).bugs] == ["exit-42"]


@needs_sandbox
@pytest.mark.parametrize("overlays", [True, False], ids=["overlays", "old bubblewrap"])
def test_a_run_is_isolated_and_pinned(tmp_path, endings, host_folder, overlays):
    env = {"SECRET_TOKEN": "hunter2"}
    if not overlays:
        env |= fake_bubblewrap(tmp_path / "old", 'case "$*" in *--tmp-overlay*) exit 1;; esac\n'
                                                 f'exec {shutil.which("bwrap")} "$@"')
    (tmp_path / "existing").write_text("kept")
    files = [tmp_path / "existing", tmp_path / "new", Path(f"/tmp/{host_folder.name}"),
             host_folder / "file"]
    out = campaign(tmp_path, [endings, *files], [b"look"], env=env)
    bundle = Triage(out, "--env", "GIVEN=1", env=env).only_bundle()
    report = (bundle / "report.txt").read_text()
    assert re.findall("create: (.*)", report) == ["yes", "yes", "yes", "no"]
    assert files[0].read_text() == "kept" and not any(file.exists() for file in files[1:])
    assert "interfaces: 1\n" in report and "GIVEN=1\n" in report and "CLOSUREX_SEED=1\n" in report
    assert "hunter2" not in report + (bundle / "manifest.json").read_text()
    replayed = closurex("replay", bundle, cwd=host_folder, env=env).stderr
    assert re.search("stack: .*", replayed)[0] == re.search("stack: .*", report)[0]


@needs_sandbox
@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a folder to another group")
def test_a_working_folder_of_another_group_is_writable(tmp_path, five_bugs):
    (tmp_path / "conf").write_text("yes")
    out = campaign(tmp_path, [five_bugs, "@@", "conf", "result"], [b"A"])
    for path in (tmp_path, tmp_path / "result"):
        os.chown(path, 0, 12345)
    assert Triage(out).bugs[0]["reproduced"] == 10


@needs_sandbox
def test_a_sandbox_that_changes_the_seed_is_reported(tmp_path, five_bugs, host_folder):
    (tmp_path / "conf").write_text("yes")
    out = campaign(tmp_path, [five_bugs, "@@", "conf", host_folder / "result"], [b"A"])
    triage = Triage(out, status=1)
    assert f"the sandbox changes how the seed ends: {host_folder}/result" in triage.stderr
    assert triage.crashes[0]["status"] == "unknown"


@needs_sandbox
def test_a_crash_that_the_seed_shares_is_a_bug_only_in_another_build(tmp_path, endings):
    out = campaign(tmp_path, [endings], [b"call"])
    next((out / "default/queue").glob("id*")).write_bytes(b"call")
    assert "seed crashes in the same way" in Triage(out, status=1).crashes[0]["reason"]
    assert len(Triage(out, "--", endings).bundles()) == 1


def test_without_a_sandbox_nothing_runs_unless_asked(tmp_path, five_bugs):
    env = fake_bubblewrap(tmp_path / "broken", "echo 'bwrap: no namespaces' >&2; exit 1")
    (tmp_path / "conf").write_text("yes")
    out = campaign(tmp_path, [five_bugs, "@@", "conf", "result"], [b"A tail"])
    (tmp_path / "result").unlink()
    refused = closurex("triage", out, cwd=tmp_path, env=env)
    assert refused.returncode == 2 and not (tmp_path / "result").exists()
    assert "bwrap: no namespaces" in refused.stderr and "--no-sandbox" in refused.stderr

    triage = Triage(out, "--no-sandbox", "--include", "conf", env=env)
    bundle = triage.only_bundle()
    assert triage.bugs[0]["reproduced"] == 10 and (bundle / "input.min").read_bytes() == b"A"
    assert manifest_of(bundle)["run"]["network"] is True
    (tmp_path / "conf").unlink()
    assert closurex("replay", bundle, cwd=tmp_path, env=env).returncode == 125
    assert closurex("replay", bundle, "--no-sandbox", cwd=tmp_path, env=env).returncode == 1


@needs_sandbox
def test_input_at_a_fixed_path(tmp_path, five_bugs):
    out = campaign(tmp_path, [five_bugs, "fixed.in"], [b"A tail"], options=["-f", "fixed.in"])
    (tmp_path / "fixed.in").write_text("afl-fuzz's")
    assert (Triage(out).only_bundle() / "input.min").read_bytes() == b"A"
    assert (tmp_path / "fixed.in").read_text() == "afl-fuzz's"


@needs_sandbox
def test_a_running_campaign_and_a_target_after_the_dashes(tmp_path, five_bugs):
    other = shutil.copy(five_bugs, tmp_path / "other")
    with Campaign(tmp_path, [five_bugs, "@@"], seeds=[b"@"], execs=None) as live:
        wait_for(lambda: live.saved("crashes"), "a crash")
        triage = Triage(live.out, "--", "./other")
        assert live.process.poll() is None
    assert manifest_of(triage.bundles()[0])["program"]["path"] == str(other)


@needs_sandbox
def test_it_resumes_after_being_killed(tmp_path, endings):
    program = Path(shutil.copy(endings, tmp_path))
    out = campaign(tmp_path, [program], [b"call 1", b"call 2", b"hang", b"thread"])
    journal = tmp_path / "bundles" / ".journal"
    command = [paths.CLOSUREX, "triage", out, "-j", "1", "--timeout", "600"]
    with subprocess.Popen(command, cwd=tmp_path) as first:
        try:
            wait_for(lambda: journal.exists() and journal.read_text().count('"key"') == 2, "two")
            second = closurex("triage", out, cwd=tmp_path)
        finally:
            first.kill()
    assert second.returncode == 2 and "another triage" in second.stderr
    wait_for(lambda: not running(program), "the target to end")
    with journal.open("a") as torn:
        torn.write('\n{"key": "ab')
    next((out / "default" / "crashes").glob("id:000002*")).unlink()
    triage = Triage(out, "--timeout", "600")
    assert "2 of 3 crashes were run earlier" in triage.stderr and len(triage.bundles()) == 2


@needs_sandbox
def test_odd_names_and_arguments_stay_text(tmp_path, five_bugs):
    odd = os.fsdecode(b"a b'\"$(touch x);,:\\\n\x1b[31m\xff(")
    folder = tmp_path / odd
    folder.mkdir()
    program = shutil.copy(five_bugs, folder / f"-{odd}")
    (folder / odd).write_text("yes")
    out = campaign(folder, [program, "@@", odd, f"--{odd}", ""], crashing_inputs("A", 1))
    crash = next((out / "default" / "crashes").glob("id*")).rename(out / "default/crashes" / odd)
    triage = Triage(out, "--include", odd, "--env", f"ODD={odd}")
    assert triage.crashes[0]["file"] == {"hex": os.fsencode(crash).hex()}
    bundle = Path(shutil.move(triage.only_bundle(), tmp_path / "bundle"))
    assert manifest_of(bundle)["run"]["arguments"][1:] == [
        "@@", {"hex": os.fsencode(odd).hex()}, {"hex": os.fsencode(f"--{odd}").hex()}, ""]
    table = closurex("triage", out, cwd=folder)
    assert "\x1b" not in table.stdout + table.stderr and not list(tmp_path.rglob("x"))
    shutil.rmtree(folder)
    done = closurex("replay", bundle, cwd=tmp_path)
    assert "same bug: assertion-failure in failed_assertion" in done.stdout
    assert "\x1b" not in done.stdout + done.stderr


@pytest.mark.parametrize("arguments, message", [
    ([], "name afl-fuzz's output folder"),
    (["absent"], "cannot read the folder absent"),
    (["."], "not an output folder"),
    (["out", "./program"], "a target's command follows '--'"),
    (["out"], "does not record its target"),
    (["out", "--", "./absent"], "cannot find an executable ./absent"),
    (["out", "--env", "NAME"], "NAME=VALUE"),
    (["out", "--include", "absent"], "--include absent"),
    (["out", "--timeout", "0"], "--timeout takes a whole number"),
    (["out", "-o", "out/default/crashes"], "inside a folder that afl-fuzz writes")])
def test_mistakes_get_a_clear_error(tmp_path, arguments, message):
    for name in ("queue", "crashes"):
        (tmp_path / "out/default" / name).mkdir(parents=True)
    (tmp_path / "out/default/crashes/id:0").write_text("x")
    done = closurex("triage", *arguments, cwd=tmp_path)
    assert done.returncode == 2 and message in done.stderr
