"""What a source file includes, defines and refers to."""

from __future__ import annotations

import os
import re
import subprocess
from dataclasses import dataclass, field
from pathlib import Path
from typing import Iterator

from layer_rules import CheckError

COMPILED = (".c", ".S")
SUFFIXES = (*COMPILED, ".h", ".def", ".inc")

STRING = r'"(?:\\.|[^"\\\n])*"'
COMMENT_OR_LITERAL = re.compile(rf"//[^\n]*|/\*.*?\*/|({STRING}|'(?:\\.|[^'\\\n])+')", re.DOTALL)
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<])([^">\n]+)', re.MULTILINE)
ASM = re.compile(r"\b(?:asm|__asm|__asm__)\b([\w\s]*)\((\s*\"\"\s*[:)])?")
STATEMENT_START = re.compile(r"[;{}]|^ *# *(?:define +\w+(?:\([^)]*\))?|.*)", re.MULTILINE)
STATEMENT_WORD = re.compile(r"\b(?:register|if|else|for|while|do|case|default)\b")


@dataclass
class Source:
    path: str  # from the root
    code: str  # without comments, on the same lines
    defines: set[str] = field(default_factory=set)
    refers_to: set[str] = field(default_factory=set)

    def line_at(self, offset: int) -> int:
        return self.code.count("\n", 0, offset) + 1

    def includes(self, root: Path) -> Iterator[tuple[int, str]]:
        """The line and the path of each file of the tree that it includes."""
        for match in INCLUDE.finditer(self.code):
            for folder in ([os.path.dirname(self.path)] if match[1] == '"' else []) + ["."]:
                path = os.path.normpath(os.path.join(folder, match[2]))
                if (root / path).is_file():
                    yield self.line_at(match.start()), path
                    break

    def mentions(self, name: str) -> bool:
        return re.search(rf"\b{re.escape(name)}\b", self.code) is not None

    def names_like(self, patterns: list[str]) -> Iterator[tuple[int, str]]:
        """Outside strings."""
        for match in re.finditer(rf"{STRING}|\b({'|'.join(patterns)})\b", self.code):
            if match[1]:
                yield self.line_at(match.start()), match[1]

    def inline_assembly(self) -> Iterator[int]:
        """Lines. An empty statement and a declaration's link name are the same on every CPU."""
        code = re.sub(STRING, lambda text: text[0] if text[0] == '""' else " " * len(text[0]),
                      self.code)
        for match in ASM.finditer(code):
            before = STATEMENT_START.split(code[:match.start()])[-1].strip(" \\\n")
            is_link_name = before and not match[1].strip() and not STATEMENT_WORD.search(before)
            if not match[2] and not is_link_name:
                yield self.line_at(match.start())


def without_comments(text: str) -> str:
    return COMMENT_OR_LITERAL.sub(lambda found: found[1] or " " + "\n" * found[0].count("\n"), text)


def read_sources(root: Path, folder: str) -> list[Source]:
    if not (root / folder).is_dir():
        raise CheckError(f"the rules name {folder}, which is not a folder")
    return [Source(str(path.relative_to(root)), without_comments(path.read_text(errors="replace")))
            for path in sorted((root / folder).rglob("*")) if path.suffix in SUFFIXES]


def read_symbols(sources: list[Source], objects: Path) -> None:
    """Fills in `defines` and `refers_to` from OBJECTS/PATH.o. Only one CPU's folder is built."""
    def is_built(path: Path) -> bool:
        return path.parent.parent.name != "arch" or (objects / path.parent).is_dir()
    by_object = {str(objects / f"{source.path}.o"): source
                 for source in sources
                 if source.path.endswith(COMPILED) and is_built(Path(source.path))}
    if not by_object:
        return
    done = subprocess.run(["nm", "--portability", "--print-file-name", "--extern-only", *by_object],
                          capture_output=True, text=True)
    if done.returncode:
        raise CheckError(f"{done.stderr}`make lint-layers` builds the objects first")
    for line in done.stdout.splitlines():
        path, _, symbol = line.rpartition(": ")
        name, kind = symbol.split()[:2]
        source = by_object[path]
        (source.refers_to if kind in "Uwv" else source.defines).add(name)
