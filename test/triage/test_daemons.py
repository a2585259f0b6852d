"""Triage and replay of a campaign under CLOSUREX_CONNECT, where the daemon has a tracer already."""

from support import paths
from support.build import cached_program
from support.sandbox import needs_sandbox
from triage_support import Triage, campaign, closurex, manifest_of

pytestmark = needs_sandbox
SETTING = {"CLOSUREX_CONNECT": "tcp:80"}


def daemon():
    return cached_program(paths.TESTS / "daemon" / "programs" / "styles.c", "-g", "-O0", "-w",
                          "-pthread")


def test_each_bug_has_the_stack_of_the_child_that_crashed(tmp_path):
    (tmp_path / "config").write_text("on")
    triage = Triage(campaign(tmp_path, [daemon(), "80", "fork", "config"],
                             [b"crash\n", b"later sleep\n"], env=SETTING))
    assert sorted((bug["kind"], bug["frames"][0]["function"]) for bug in triage.bugs) == [
        ("ABRT", "put_off_crash"), ("SEGV", "crash")]
    bundle = triage.bundles()[0]
    assert [file["path"] for file in manifest_of(bundle)["host_files"]] == [f"{tmp_path}/config"]
    assert "same bug" in closurex("replay", bundle, cwd=tmp_path).stdout


def test_hang_is_placed_in_the_thread_that_loops(tmp_path):
    out = campaign(tmp_path, [daemon(), "80", "thread"], [], env=SETTING)
    (out / "default" / "hangs" / "id:000000").write_text("spin\n")
    (bug,) = Triage(out, "--hang-timeout", "1").bugs
    assert bug["title"].startswith("hang in obey ")
