"""A host of a test's own: namespaces with only a loopback, whose processes all end with it."""

from __future__ import annotations

import subprocess
from pathlib import Path

SET_UP = "hostname localhost && ip link set lo up && ip address add 192.0.2.1/32 dev lo"


class OwnHost:
    def __init__(self, folder: Path, env: dict[str, str]) -> None:
        self.folder, self.env = folder, env
        self.servers: list[subprocess.Popen] = []
        # The second address is for getaddrinfo(), which otherwise takes IPv4 for absent.
        self.holder = subprocess.Popen(
            ["unshare", "--net", "--uts", "--pid", "--mount-proc", "--kill-child", "bash", "-c",
             f"{SET_UP} && echo ready && read -r"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert self.holder.stdout.readline() == b"ready\n"
        spaces = f"/proc/{self.holder.pid}/ns"
        self.enter = ["nsenter", f"--net={spaces}/net", f"--uts={spaces}/uts",
                      f"--pid={spaces}/pid_for_children", f"--mount={spaces}/mnt",
                      "env", "--chdir", folder]

    def __enter__(self) -> OwnHost:
        return self

    def __exit__(self, *_: object) -> None:
        self.holder.communicate()
        for server in self.servers:
            server.wait()

    def serve(self, *command: str | Path) -> None:
        with (self.folder / f"{command[0]}.log").open("w") as log:
            self.servers.append(subprocess.Popen([*self.enter, *command], env=self.env,
                                                 stdin=subprocess.DEVNULL, stdout=log, stderr=log))

    def run(self, *command: str | Path, check: bool = True) -> subprocess.CompletedProcess:
        done = subprocess.run([*self.enter, *command], env=self.env, stdin=subprocess.DEVNULL,
                              capture_output=True, text=True, timeout=120)
        assert done.returncode == 0 or not check, done.stdout + done.stderr
        return done
