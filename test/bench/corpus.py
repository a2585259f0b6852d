"""The fixed corpus: made once from a campaign's queue, then replayed through every build."""

from __future__ import annotations

import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

from bench import campaign
from bench.builds import Target, clean_environment
from bench.errors import BenchError

SIZE = 64
FUZZING_SECONDS = 3


def evenly_chosen(paths: list[Path], count: int) -> list[Path]:
    count = min(count, len(paths))
    return [paths[number * len(paths) // count] for number in range(count)]


def fixed_corpus(target: Target, folder: Path, cores: list[int]) -> Path:
    """Returns `folder`, filled from a short campaign on `target` unless it already exists.

    `target` is a ClosureX build, which is made to fork for each run.
    """
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as name:
        work = Path(name)
        fuzzing = campaign.Campaign(target.command, target.seeds, [], {"CLOSUREX_MODE": "fork"})
        if error := campaign.run(fuzzing, FUZZING_SECONDS, 0, cores, work).error:
            raise BenchError(f"cannot make a corpus with {target.program}: {error}")
        chosen = work / "chosen"
        chosen.mkdir()
        queue = sorted(work.glob("0/out/default/queue/id*"))
        for number, path in enumerate(evenly_chosen(queue, SIZE)):
            shutil.copy(path, chosen / f"{number:02}")
        chosen.rename(folder)
    return folder


def coverage(command: list[str], corpus: Path, work: Path) -> dict[str, bytes]:
    """Each input's edges and counts, when all go through one server in a row."""
    program = work / "target"
    program.unlink(missing_ok=True)
    program.symlink_to(command[0])
    with TemporaryDirectory() as maps:
        options = ["-q", "-t", "1000", "-i", str(corpus), "-o", maps]
        subprocess.run(
            ["afl-showmap", *options, "--", str(program), *command[1:]],
            cwd=work,
            env=clean_environment(),
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=campaign.PATIENCE_SECONDS,
        )
        return {path.name: path.read_bytes() for path in Path(maps).iterdir()}


def agreement(
    reference: list[str], commands: dict[str, list[str]], corpus: Path, work: Path
) -> dict[str, float]:
    """For each command, the share of the inputs that get exactly the reference's coverage.

    All run in `work` under one name: the program's path and the input's can change coverage.
    """
    expected = coverage(reference, corpus, work)
    if not any(expected.values()):
        raise BenchError(f"afl-showmap finds no coverage in {reference[0]}")
    return {
        name: len(expected.items() & coverage(command, corpus, work).items()) / len(expected)
        for name, command in commands.items()
    }
