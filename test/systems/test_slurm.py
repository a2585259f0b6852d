"""The shipped batch script runs a campaign of two ranks under a real Slurm."""

import os

import pytest
from own_host import OwnHost
from support import paths
from support.build import compile_program
from support.processes import wait_for
from support.sandbox import needs_sandbox

pytestmark = [needs_sandbox, pytest.mark.skipif(os.geteuid() != 0, reason="slurmd needs root")]

CONFIGURATION = """
ClusterName=test
SlurmctldHost=localhost(127.0.0.1)
AuthInfo=socket={0}/munge.socket,cred_expire=10
StateSaveLocation={0}/state
SlurmdSpoolDir={0}/spool
SlurmctldPidFile={0}/slurmctld.pid
SlurmdPidFile={0}/slurmd.pid
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
NodeName=localhost NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=localhost Default=YES State=UP
"""
TARGET = """
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
int main(void) {
  char text[32] = "";
  if (read(0, text, sizeof text - 1) > 0 && text[0] == 127) abort();
  if (strcmp(text, "too long to be guessed") == 0) getppid();
}
"""
KILL_RANK_1 = """for pid in $(pidof closurex); do
  if grep -qzx SLURM_PROCID=1 /proc/$pid/environ && grep -qzx -- -V /proc/$pid/cmdline; then
    kill -KILL $pid && echo killed
  fi
done"""


@pytest.fixture
def slurm(tmp_path):
    (tmp_path / "slurm.conf").write_text(CONFIGURATION.format(tmp_path))
    (tmp_path / "munge.key").write_bytes(os.urandom(128))
    env = os.environ | {"SLURM_CONF": f"{tmp_path}/slurm.conf",
                        "PATH": f"{paths.CLOSUREX.parent}:{os.environ['PATH']}:/usr/sbin"}
    with OwnHost(tmp_path, env) as host:
        host.serve("munged", "--foreground", "--force", f"--socket={tmp_path}/munge.socket", *(
            f"--{kind}-file={tmp_path}/munge.{kind}" for kind in ("key", "pid", "seed")))
        wait_for((tmp_path / "munge.socket").exists, "munged")
        host.serve("slurmctld", "-D")
        host.serve("slurmd", "-D")
        wait_for(lambda: "idle" in host.run("sinfo", check=False).stdout, "the node")
        yield host


def test_finds_move_and_a_killed_rank_resumes(slurm, tmp_path):
    for name, text in [("seeds/a", "seed"), ("foreign/a", "too long to be guessed"),
                       ("target.c", TARGET)]:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    compile_program(tmp_path / "target.c", tmp_path / "target")
    out, log = tmp_path / "out", tmp_path / "log"
    # Only the main instance reads -F, so the other rank can get that input only from it.
    job = slurm.run("sbatch", "--parsable", "--cpus-per-task=1", f"--output={log}",
                    paths.ROOT / "docs/cluster/campaign.sbatch", "-V", "45", "-t", "5000",
                    "-i", "seeds", "-F", "foreign", "--", "./target").stdout.strip()
    wait_for(lambda: list(out.glob("main/queue/*sync:*")), "the main instance's find")
    crashes = wait_for(lambda: list(out.glob(".kept/r1-0/crashes/id*")), "a crash of rank 1")

    assert slurm.run("sh", "-c", KILL_RANK_1).stdout == "killed\n"
    wait_for(lambda: "task 1: Killed" in log.read_text(), "Slurm to notice")
    wait_for(lambda: "1 of 1 running" in log.read_text().partition("task 1: Killed")[2], "rank 0")
    slurm.run("scontrol", "requeue", job)
    wait_for(lambda: log.read_text().count("as rank 1") == 2, "the job to start again", 180)
    wait_for(lambda: "JobState=COMPLETED" in slurm.run("scontrol", "show", "job", job).stdout,
             "the job to end", 180)

    assert "too long to be guessed" in [
        path.read_text("latin1") for path in out.glob("r1-0/queue/*sync:main*")]
    assert list(out.glob("r1-0/crashes.*")) and all(crash.exists() for crash in crashes)
    assert "ABRT in main (target.c:" in log.read_text() and "died" not in log.read_text()
