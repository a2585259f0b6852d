"""Which instances `closurex fuzz` would start, and what it refuses."""

import os
import shlex
import shutil

import pytest
from launcher import run
from support.sandbox import needs_sandbox

CORES = sorted(os.sched_getaffinity(0))


def plan(folder, *words, **settings):
    done = run(folder, "--dry-run", *words, "--", "./subject", "it's", "@@", **settings)
    assert done.returncode == 0, done.stderr
    return {name: shlex.split(rest)
            for name, _, rest in (line.partition(":") for line in done.stdout.splitlines())}


def value(words, option):
    words = words[next(i for i, word in enumerate(words) if word.endswith("afl-fuzz")):]
    return words[words.index(option) + 1] if option in words else None


def test_one_main_instance_and_varied_secondaries(folder):
    for name in ("asan", "cmplog"):
        shutil.copy(folder / "subject", folder / name)
    instances = plan(folder, "-j", "8", "--sanitizer", "./asan", "-c", "./cmplog", "-x", "seeds/a",
                     "-L", "0", "-D", "-F", "seeds")
    assert [value(words, "-M") for words in instances.values()] == ["main"] + 7 * [None]
    assert [name for name, words in instances.items()
            if value(words, "--") == str(folder / "asan")] == ["r0-1"]
    assert [name for name, words in instances.items() if value(words, "-c")] == ["r0-2", "r0-7"]
    assert [name for name, words in instances.items() if value(words, "-F")] == ["main"]
    assert len({value(words, "-p") for words in instances.values()}) >= 5
    for words in instances.values():
        assert value(words, "-x") == str(folder / "seeds/a") and value(words, "-t") == "5000"
        assert {"-L0", "-D"} <= set(words) and words[-2:] == ["it's", "@@"]


def test_the_users_schedule_wins_and_a_lone_instance_runs_cmplog(folder):
    instances = plan(folder, "-j", "3", "-p", "rare")
    assert [words.count("-p") for words in instances.values()] == [1, 1, 1]
    assert value(plan(folder, "-j", "1", "-c", "./subject")["main"], "-c")


@pytest.mark.parametrize("env, words, names", [
    ({"SLURM_PROCID": "0", "SLURM_CPUS_PER_TASK": "1"}, [], ["main"]),
    ({"SLURM_PROCID": "3", "SLURM_CPUS_PER_TASK": "1"}, [], ["r3-0"]),
    ({"JOB_COMPLETION_INDEX": "0"}, ["-j", "2"], ["main", "r0-1"]),
    ({"JOB_COMPLETION_INDEX": "12"}, ["-j", "2"], ["r12-0", "r12-1"]),
    ({"SLURM_PROCID": "3"}, ["-j", "1", "--rank", "5"], ["r5-0"]),
])
def test_ranks(folder, env, words, names):
    assert list(plan(folder, *words, env=env)) == names


def test_it_fills_the_cores_that_it_may_use(folder, monkeypatch):
    monkeypatch.delenv("AFL_NO_AFFINITY", raising=False)
    (words,) = plan(folder, under=["taskset", "-c", str(CORES[-1])]).values()
    assert words[words.index("taskset") + 2] == str(CORES[-1])


@needs_sandbox
@pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")
@pytest.mark.parametrize("quota, count", [("max", len(CORES)), ("150000", 1), ("20000", 1)])
def test_a_control_groups_quota_counts(folder, quota, count):
    (folder / "cgroup").mkdir()
    (folder / "cgroup/cpu.max").write_text(f"{quota} 100000\n")
    under = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", folder / "cgroup", "/sys/fs/cgroup"]
    assert len(plan(folder, under=under)) == count


@pytest.mark.parametrize("words, env, phrase", [
    ("", {}, "name the target after '--'"),
    ("subject", {}, "Put ./ before its name"),
    ("-S one ./subject", {}, "leave out -S"),
    ("-q ./subject", {}, "unknown option -q"),
    ("-x missing ./subject", {}, "-x missing: No such file"),
    ("-c ./missing ./subject", {}, "cannot run the CmpLog build ./missing"),
    ("-V 1h ./subject", {}, "-V takes a whole number"),
    ("-j 1 --sanitizer ./subject ./subject", {}, "needs a second instance"),
    ("-j 2 --no-sandbox -f /input ./subject", {}, "all instances would write their input to"),
    ("./subject", {"JOB_COMPLETION_INDEX": "two"}, "JOB_COMPLETION_INDEX takes a whole number"),
    ("./subject", {"PATH": "/nowhere"}, "there is no afl-fuzz"),
])
def test_mistakes(folder, words, env, phrase):
    done = run(folder, *words.split(), env=env)
    assert done.returncode == 2 and phrase in done.stderr and not (folder / "out").exists()


def test_it_starts_nothing_where_no_sandbox_can(folder):
    (folder / "bin").mkdir()
    (folder / "bin/afl-fuzz").symlink_to(shutil.which("afl-fuzz"))
    done = run(folder, "./subject", env={"PATH": str(folder / "bin")})
    assert done.returncode == 2 and "--no-sandbox" in done.stderr and not (folder / "out").exists()
