"""Runs `closurex fuzz` on the folder that conftest.py prepares."""

import contextlib
import os
import signal
import subprocess

from support import paths
from support.processes import wait_for

COMMAND = [paths.CLOSUREX, "fuzz", "-i", "seeds", "-o", "out", "-t", "5000", "-s", "1"]


def run(folder, *words, env=None, under=()):
    return subprocess.run([*under, *COMMAND, *words], cwd=folder, env=os.environ | (env or {}),
                          stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=120)


class Launcher:
    """A campaign that runs until it is stopped, at the latest when the `with` block ends."""

    def __init__(self, folder, *words, env=None, output=None):
        self.out, self.log_path = folder / "out", folder / f"log-{len(list(folder.glob('log-*')))}"
        with self.log_path.open("w") as log:
            self.process = subprocess.Popen(
                [*COMMAND, *words], cwd=folder, stdin=subprocess.DEVNULL, stdout=output or log,
                stderr=log, env=os.environ | {"AFL_NO_AFFINITY": "1"} | (env or {}))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop(signal.SIGKILL)

    def log(self):
        return self.log_path.read_text()

    def stop(self, number=signal.SIGINT):
        self.process.send_signal(number)
        return self.process.wait(120)

    def kept(self, name):
        return sorted(self.out.glob(f".kept/{name}/crashes/id*"))

    def wait_for_crash(self, name="main"):
        return wait_for(lambda: self.kept(name), f"a crash of {name}")

    def wait_to_say(self, text):
        wait_for(lambda: text in self.log(), repr(text))


def plant_files(folder, elsewhere):
    """For a careless target to delete: beside it, in `elsewhere`, and among the findings."""
    planted = [folder / "notes", elsewhere / "notes", folder / "out/other/queue/id:000000",
               folder / "out/.kept/main/crashes/id:old", folder / "out/main/old/id:old"]
    for path in planted:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("planted")
    return planted


def processes_of(folder):
    """The command lines, by process id, of all that mention the folder's target."""
    found = {}
    for name in filter(str.isdigit, os.listdir("/proc")):
        with contextlib.suppress(OSError), open(f"/proc/{name}/cmdline", errors="replace") as file:
            words = file.read().split("\0")
            if str(folder / "subject") in words:
                found[int(name)] = words
    return found


def fuzzers_of(folder):
    return [pid for pid, words in processes_of(folder).items() if words[0].endswith("afl-fuzz")]
