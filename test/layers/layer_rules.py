"""The rules of rules.toml, and what they say about one file's use of another."""

from __future__ import annotations

import tomllib
from dataclasses import dataclass, field
from pathlib import Path


class CheckError(Exception):
    """The check could not be made."""


def is_within(path: str, place: str) -> bool:
    return path == place or path.startswith(place + "/")


@dataclass
class Part:
    folder: str
    layers: list[str] = field(default_factory=list)
    bridge: str = ""
    public: str = ""
    uses: list[str] = field(default_factory=list)

    def path(self, name: str) -> str:
        return f"{self.folder}/{name}"

    def layer_of(self, path: str) -> tuple[int, str] | None:
        """The height and the name of a file's layer. A part without layers is all one."""
        if not self.layers:
            return 0, self.folder
        for height, names in enumerate(self.layers):
            for name in names.split():
                if is_within(path, self.path(name)):
                    return height, name
        return None

    def height_of(self, path: str) -> int:
        return (self.layer_of(path) or (len(self.layers), ""))[0]

    def objection(self, user: str, used: str, is_bridged: bool = False) -> str | None:
        """Why one file of this part may not use another. A file in no layer is reported apart."""
        ours, theirs = self.layer_of(user), self.layer_of(used)
        if ours is None or theirs is None or ours == theirs or theirs[0] < ours[0]:
            return None
        if theirs[0] > ours[0]:
            return f"{theirs[1]} is above {ours[1]}"
        if is_bridged:
            return None
        return (f"{ours[1]} and {theirs[1]} "
                + (f"share only {self.bridge}" if self.bridge else "may not use each other"))


@dataclass
class Rules:
    parts: list[Part]
    cpu_home: str
    cpu_names: list[str]

    def part_of(self, path: str) -> Part | None:
        return next((part for part in self.parts if is_within(path, part.folder)), None)

    def linked_with(self, part: Part) -> list[Part]:
        return [other for other in self.parts
                if other is part or other.folder in part.uses or part.folder in other.uses]


def read_rules(path: Path) -> Rules:
    try:
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Rules([Part(folder, **keys) for folder, keys in table["parts"].items()],
                     table["cpu"]["home"], table["cpu"]["names"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CheckError(f"cannot read the rules in {path}: {error!r}") from error
