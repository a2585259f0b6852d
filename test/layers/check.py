#!/usr/bin/python3 -B
"""Checks the sources against rules.toml: layers, call cycles, and where CPU code lives.

Exit status: 0 no findings; 1 findings; 2 could not check.
"""

from __future__ import annotations

import argparse
import sys
from collections import deque
from pathlib import Path
from typing import Iterator, NamedTuple

from layer_rules import CheckError, Part, Rules, is_within, read_rules
from layer_sources import Source, read_sources, read_symbols

HERE = Path(__file__).resolve().parent

Calls = dict[str, dict[str, list[str]]]  # caller, callee, symbols


class Finding(NamedTuple):
    path: str
    line: int  # 0 if it is about the whole file
    text: str

    def __str__(self) -> str:
        return f"{self.path}{f':{self.line}' if self.line else ''}: {self.text}"


def ways_from(calls: Calls, start: str) -> dict[str, list[str]]:
    """The shortest chain of calls to each file that `start` reaches, itself included if it does."""
    ways: dict[str, list[str]] = {}
    waiting = deque([[start]])
    while waiting:
        way = waiting.popleft()
        for callee in calls[way[-1]]:
            if callee not in ways:
                ways[callee] = way + [callee]
                waiting.append(ways[callee])
    return ways


def cycles(calls: Calls) -> Iterator[Finding]:
    """One finding for each group of files that all reach one another, with its shortest cycle."""
    ways = {path: ways_from(calls, path) for path in calls}
    groups = {tuple(sorted(other for other in ways[path] if path in ways[other])) for path in calls}
    for group in filter(None, groups):
        cycle = min((ways[path][path] for path in group), key=len)
        steps = "".join(f"\n    {caller} uses {', '.join(calls[caller][callee])} of {callee}"
                        for caller, callee in zip(cycle, cycle[1:]))
        yield Finding(cycle[0], 0, f"a call cycle joins {len(group)} files "
                      f"({', '.join(Path(path).name for path in group)}); the shortest is:{steps}")


class Tree:
    def __init__(self, root: Path, objects: Path, rules: Rules) -> None:
        self.root, self.rules = root, rules
        self.by_part = {part.folder: read_sources(root, part.folder) for part in rules.parts}
        self.sources = {source.path: source for found in self.by_part.values() for source in found}
        read_symbols(list(self.sources.values()), objects)

    def declares(self, part: Part, header: str, symbol: str) -> bool:
        source = self.sources.get(part.path(header))
        return source is not None and source.mentions(symbol)

    def objection(self, part: Part, user: str, used: str, symbol: str | None = None) -> str | None:
        """Why `user` may not include `used`, or refer to its `symbol`."""
        other = self.rules.part_of(used)
        if other is None:
            return None
        is_public = used == other.path(other.public)
        if other is part:
            is_bridged = symbol is not None and self.declares(part, part.bridge, symbol)
            return None if is_public else part.objection(user, used, is_bridged)
        if other.folder not in part.uses:
            return f"{part.folder} may not use {other.folder}"
        if symbol is not None:
            is_public = (self.declares(other, other.public, symbol)
                         or other.height_of(used) < other.height_of(other.path(other.public)))
        return None if is_public else f"only {other.public} of {other.folder} is public"

    def calls_from(self, part: Part) -> Calls:
        homes = {symbol: source.path for linked in self.rules.linked_with(part)
                 for source in self.by_part[linked.folder] for symbol in source.defines}
        calls: Calls = {source.path: {} for source in self.by_part[part.folder]}
        for caller, callees in calls.items():
            for symbol in sorted(self.sources[caller].refers_to & homes.keys()):
                callees.setdefault(homes[symbol], []).append(symbol)
        return calls

    def misuses(self, part: Part, source: Source, calls: Calls) -> Iterator[Finding]:
        if part.layer_of(source.path) is None:
            yield Finding(source.path, 0, f"is in no layer of {part.folder}")
        for line, used in source.includes(self.root):
            if objection := self.objection(part, source.path, used):
                yield Finding(source.path, line, f"includes {used}, but {objection}")
        for used, symbols in calls[source.path].items():
            for symbol in symbols:
                if objection := self.objection(part, source.path, used, symbol):
                    yield Finding(source.path, 0, f"uses {symbol} of {used}, but {objection}")

    def cpu_code(self, source: Source) -> Iterator[Finding]:
        if is_within(source.path, self.rules.cpu_home):
            return
        found = [(0, "assembly")] if source.path.endswith(".S") else [
            *((line, "inline assembly") for line in source.inline_assembly()),
            *source.names_like(self.rules.cpu_names)]
        for line, what in found:
            yield Finding(source.path, line, f"{what} belongs in {self.rules.cpu_home}")

    def findings(self) -> Iterator[Finding]:
        calls: Calls = {}
        for part in self.rules.parts:
            calls |= self.calls_from(part)
            for source in self.by_part[part.folder]:
                yield from self.misuses(part, source, calls)
                yield from self.cpu_code(source)
        yield from cycles(calls)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--root", type=Path, default=HERE.parents[1], help="the source tree")
    parser.add_argument("--objects", type=Path, help="default: ROOT/build/obj")
    parser.add_argument("--rules", type=Path, default=HERE / "rules.toml")
    options = parser.parse_args()
    try:
        rules = read_rules(options.rules)
        tree = Tree(options.root, options.objects or options.root / "build" / "obj", rules)
    except CheckError as error:
        print(f"layers: {error}", file=sys.stderr)
        return 2
    findings = sorted(set(tree.findings()))
    for finding in findings:
        print(finding)
    if findings:
        print(f"layers: {len(findings)} against {options.rules.name}. Move what is shared to a "
              "lower layer, or let the upper one pass a function down.", file=sys.stderr)
    return 1 if findings else 0


if __name__ == "__main__":
    sys.exit(main())
