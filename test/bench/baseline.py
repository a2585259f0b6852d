"""Finds or builds the tree that --against compares this one with."""

from __future__ import annotations

import shutil
import subprocess
import sys
from pathlib import Path

from bench.builds import clean_environment
from bench.errors import BenchError
from support.paths import ROOT


def git(tree: Path, *arguments: str) -> str:
    """Git's output; empty if it fails, or is not installed."""
    if not shutil.which("git"):
        return ""
    done = subprocess.run(["git", "-C", str(tree), *arguments], capture_output=True, text=True)
    return "" if done.returncode else done.stdout.strip()


def describe(tree: Path) -> str:
    """The commit of a tree; or its folder's name, if it is no checkout."""
    return (tree / ".git").exists() and git(tree, "describe", "--always", "--dirty") or tree.name


def export(commit: str, tree: Path) -> None:
    partial = tree.with_name(tree.name + ".part")
    partial.mkdir(parents=True, exist_ok=True)
    archive = subprocess.run(["git", "-C", str(ROOT), "archive", commit], stdout=subprocess.PIPE)
    unpacking = subprocess.run(["tar", "-x", "-C", str(partial)], input=archive.stdout)
    if archive.returncode or unpacking.returncode:
        raise BenchError(f"cannot unpack commit {commit} into {partial}; the reason is above")
    partial.rename(tree)


def built_tree(name: str, cache: Path) -> Path:
    """`name` is the path of a built tree, which is left as it is, or a commit to build."""
    if Path(name).is_dir():
        if not Path(name, "build", "bin", "closurex-cc").exists():
            raise BenchError(f"{name} has no build/bin/closurex-cc; run make there first")
        return Path(name).resolve()
    commit = git(ROOT, "rev-parse", "--verify", "--short", "--end-of-options", name + "^{commit}")
    if not commit:
        raise BenchError(f"{name!r} is neither a folder nor a commit that git finds in {ROOT}")
    tree = cache / "trees" / commit
    if not tree.exists():
        export(commit, tree)
    make = ["make", "--silent", "-C", str(tree)]
    if subprocess.run(make, env=clean_environment(), stdout=sys.stderr).returncode:
        raise BenchError(f"cannot build commit {commit} in {tree}; the reason is above")
    return tree
