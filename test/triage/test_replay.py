"""A bundle replays by itself, tries other builds, and is refused if it is not sound."""

import hashlib
import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest
from support import paths
from support.sandbox import needs_sandbox
from triage_support import PROGRAMS, Triage, build, campaign, closurex, contents, manifest_of

pytestmark = needs_sandbox
VERSION_1 = Path(__file__).parent / "manifest-v1.json"


def write_manifest(bundle, manifest):
    (bundle / "manifest.json").write_text(json.dumps(manifest))


@pytest.fixture(scope="module")
def original(tmp_path_factory, five_bugs):
    return Triage(campaign(tmp_path_factory.mktemp("tree"), [five_bugs], [b"A"])).only_bundle()


@pytest.fixture
def bundle(original, tmp_path):
    return shutil.copytree(original, tmp_path / "bundle")


@pytest.mark.parametrize("flags", [[], ["-fsanitize=address"]], ids=["plain", "asan"])
def test_it_replays_after_the_build_tree_is_deleted(tmp_path, flags):
    tree = tmp_path / "tree"
    build("library.c", tree / "lib/libparse.so", "-DLIBRARY", "-shared", "-fPIC", *flags)
    program = build("library.c", tree / "program", f"-L{tree}/lib", "-lparse", *flags)
    out = campaign(tree, [program], [b"!"], env={"LD_LIBRARY_PATH": f"{tree}/lib"})
    triage = Triage(out)
    bundle = Path(shutil.move(triage.only_bundle(), tmp_path / "moved"))
    shutil.rmtree(tree)
    for file in contents(bundle):
        file.chmod(0o444)
    before, crash = contents(bundle), manifest_of(bundle)["crash"]
    assert crash["signature"] == ["parse", "main"]
    for options in ([], ["--no-sandbox"]):
        done = closurex("replay", bundle, *options, cwd=Path("/"))
        assert done.returncode == 1 and "so the bundle's are used" in done.stdout
        assert done.stdout.splitlines()[-1].startswith("same bug: SEGV in parse")
        assert done.stdout.endswith(f"stack hash {crash['stack_hash']}\n")
    assert contents(bundle) == before and not tree.exists()


def test_data_files_travel_only_if_included(tmp_path, five_bugs):
    tree = tmp_path / "tree"
    (tree / "etc").mkdir(parents=True)
    (tree / "etc/conf").write_text("yes")
    out = campaign(tree, [five_bugs, "@@", "etc/conf", "etc/result"], [b"A"])
    without = shutil.copytree(Triage(out).only_bundle(), tmp_path / "without")
    triage = Triage(out, "--include", "etc")
    assert len(list(triage.folder.glob(".replaced/*/manifest.json"))) == 1
    complete = shutil.move(triage.only_bundle(), tmp_path / "complete")
    shutil.rmtree(tree)
    assert closurex("replay", complete, cwd=tmp_path).returncode == 1
    done = closurex("replay", without, cwd=tmp_path)
    assert done.returncode == 125 and f"it lacks {tree}/etc/conf" in done.stdout


def test_it_says_what_differs(bundle, tmp_path):
    assert "Nothing differs" in closurex("replay", bundle, cwd=tmp_path).stdout
    manifest = manifest_of(bundle)
    manifest["machine"]["kernel"] = "2.6"
    manifest["crash"] |= {"signature": ["elsewhere"], "stack_hash": "0" * 16}
    write_manifest(bundle, manifest)
    done = closurex("replay", bundle, cwd=tmp_path)
    assert f"kernel: {os.uname().release}, recorded 2.6" in done.stdout
    assert done.returncode == 1 and "another bug: assertion-failure" in done.stdout


def test_a_version_1_manifest_still_replays(bundle, tmp_path):
    """The fixture is never regenerated. Only its files are today's, as binaries are not kept."""
    old, new = json.loads(VERSION_1.read_text()), manifest_of(bundle)
    for member in ("program", "input", "minimised"):
        data = (bundle / old[member]["file"]).read_bytes()
        old[member] |= {"size": len(data), "sha256": hashlib.sha256(data).hexdigest()}
    write_manifest(bundle, old | {"loader": new["loader"], "libraries": new["libraries"]})
    done = closurex("replay", bundle, cwd=tmp_path)
    assert done.returncode == 1 and "same bug" in done.stdout
    assert done.stdout.endswith(f"stack hash {old['crash']['stack_hash']}\n")
    for member in (None, "input", "program", "build", "machine", "run", "crash"):
        assert set(old.get(member, old)) <= set(new.get(member, new))


def assert_refused(bundle, message):
    done = closurex("replay", bundle, cwd=bundle.parent)
    assert (done.returncode, done.stdout) == (125, "")
    assert "refusing the bundle" in done.stderr and message in done.stderr


@pytest.mark.parametrize("where, value, message", [
    (["format_version"], 2, "newer"),
    (["format_version"], "1", "'format_version' is missing or wrong"),
    (["input", "file"], "../outside", "leads outside"),
    (["input", "file"], "bin/../../outside", "leads outside"),
    (["input", "file"], {"hex": b"../outside".hex()}, "leads outside"),
    (["input", "file"], {"hex": b"input\0".hex()}, "'input' is missing or wrong"),
    (["program", "file"], "/bin/true", "leads outside"),
    (["program", "path"], "/../../outside", "leads outside"),
    (["libraries", 0, "path"], "lib/relative", "leads outside"),
    (["run", "cwd"], "/../outside", "'cwd' is missing or wrong"),
    (["run", "includes"], ["/a/../../outside"], "'includes' is missing or wrong"),
    (["run", "input_path"], "/tmp/..", "'input_path' is missing or wrong"),
    (["run", "arguments"], [], "'arguments' is missing or wrong"),
    (["run", "timeout_seconds"], -1, "'timeout_seconds' is missing or wrong"),
    (["crash"], None, "'crash' is missing or wrong")])
def test_a_wrong_manifest_is_refused(bundle, tmp_path, where, value, message):
    shutil.copy(bundle / "input", tmp_path / "outside")
    manifest = holder = manifest_of(bundle)
    for key in where[:-1]:
        holder = holder[key]
    holder[where[-1]] = value
    write_manifest(bundle, manifest)
    assert_refused(bundle, message)


@pytest.mark.parametrize("name", ["manifest.json", "input", "bin/five_bugs", "lib/libc.so.6"])
def test_a_damaged_file_is_refused(bundle, name):
    data = (bundle / name).read_bytes()
    (bundle / name).write_bytes(bytes([data[0] ^ 1]) + data[1:])
    assert_refused(bundle, "damaged")
    assert_refused(bundle, "Copy it again")
    (bundle / name).unlink()
    assert_refused(bundle, "No such file")


@pytest.mark.parametrize("name", ["manifest.json", "input", "lib"])
def test_a_link_to_the_outside_is_refused(bundle, tmp_path, name):
    (bundle / name).rename(tmp_path / "outside")
    (bundle / name).symlink_to(tmp_path / "outside")
    assert_refused(bundle, "leads outside")


@pytest.mark.parametrize("name", [".", "bundle/manifest.json", "absent"])
def test_what_is_no_bundle_is_not_called_damaged(bundle, tmp_path, name):
    done = closurex("replay", name, cwd=tmp_path)
    assert done.returncode == 125 and "bundles/ID" in done.stderr and "damaged" not in done.stderr


@pytest.mark.parametrize("options", [["--target", "absent"], ["--unknown"], ["second"]])
def test_a_mistake_is_not_taken_for_a_bad_commit(bundle, tmp_path, options):
    assert closurex("replay", bundle, *options, cwd=tmp_path).returncode == 125


def test_git_bisect_finds_the_commit_that_planted_a_bug(tmp_path):
    def git(*arguments):
        return subprocess.run(["git", "-c", "user.name=test", "-c", "user.email=test@localhost",
                               *arguments], cwd=tmp_path, check=True, capture_output=True,
                              text=True).stdout.strip()

    buggy = (PROGRAMS / "five_bugs.c").read_text()
    sound = buggy.replace("assert(size == 0)", "assert(size > 0)")
    git("init", "-q")
    commits = []
    for index, source in enumerate([sound, sound, "does not compile", sound, buggy, buggy]):
        (tmp_path / "program.c").write_text(f"{source}\n// {index}\n")
        git("add", "program.c")
        git("commit", "-qm", f"Change {index}")
        commits.append(git("rev-parse", "HEAD"))
    script = 'rm -f program; "$0" program.c -o program; "$1" replay "$2" --target program'
    subprocess.run([paths.CC, "program.c", "-o", "program"], cwd=tmp_path, check=True)
    bundle = Triage(campaign(tmp_path, ["./program", "@@"], [b"A"])).only_bundle()
    assert manifest_of(bundle)["build"]["commit"] == commits[-1]
    git("bisect", "start", commits[-1], commits[0])
    git("bisect", "run", "sh", "-c", script, paths.CC, paths.CLOSUREX, bundle)
    assert git("rev-parse", "refs/bisect/bad") == commits[4]
    assert f"skip: [{commits[2]}]" in git("bisect", "log")
