"""Turns the functions that were called into few patterns, which hold no hashes and so outlast changes to the code."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

PATTERN_BYTES = 1500
"""One pattern fewer is worth this much unused code among the used."""

HEADER = "/* Written by `python3 -m bench.hot_code`. A pattern that no longer matches does no harm. */"
MAP_LINE = re.compile(r"\s*\w+\s+\w+\s+(\w+)\s+\d+\s+(.+):\((\.text\.(?:unlikely\.|startup\.)?)(.+)\)")
RUST_OBJECT = re.compile(r"\.(\w+)\.\w+-cgu\.\d+\.rcgu\.o")
C_ARCHIVE = re.compile(r"/(lib\w+)-\w+\.rlib\(")


@dataclass(frozen=True)
class Function:
    files: str
    """A pattern for the objects of its crate."""
    symbol: str
    pieces: tuple[str, ...]
    """Its section's name, cut where a pattern may end."""
    size: int


@dataclass(frozen=True)
class Cover:
    patterns: list[str]
    functions: list[Function]

    def cost(self) -> int:
        return PATTERN_BYTES * len(self.patterns) + sum(function.size for function in self.functions)


def read_map(path: Path) -> list[Function]:
    functions = []
    for line in filter(None, map(MAP_LINE.fullmatch, path.read_text().splitlines())):
        size, origin, kind, symbol = line.groups()
        crate, archive = RUST_OBJECT.search(origin), C_ARCHIVE.search(origin)
        if files := (crate and f"*.{crate[1]}.*-cgu.*") or (archive and f"*/{archive[1]}-*.rlib:*"):
            functions.append(Function(files, symbol, (kind, *_pieces(symbol)), int(size, 16)))
    return functions


def _pieces(symbol: str) -> Iterator[str]:
    symbol = symbol.partition(".llvm.")[0]
    if symbol.startswith("_ZN"):
        # Rust's older mangling: names that follow their lengths, and then a hash, which starts with `17h`.
        rest = symbol[3:-20]
        yield "_ZN"
        while length := re.match(r"\d+", rest):
            end = length.end() + int(length[0])
            yield rest[:end]
            rest = rest[end:]
        yield "17h"
    else:
        # C, or Rust's newer mangling, in which a hash comes before each crate's name.
        yield re.sub(r"Cs[0-9A-Za-z]+_", "Cs*_", symbol)


def _grouped(functions: list[Function], key: Callable[[Function], str]) -> Iterator[tuple[str, list[Function]]]:
    groups = defaultdict(list)
    for function in functions:
        groups[key(function)].append(function)
    return iter(sorted(groups.items(), key=lambda group: group[0]))


def _cover(functions: list[Function], called: set[str], depth: int = 0) -> Cover:
    """The cheapest way to match those that were called. All of `functions` share their first `depth` pieces."""
    if not any(function.symbol in called for function in functions):
        return Cover([], [])
    whole = Cover([("".join(functions[0].pieces[:depth]) or ".text.") + "*"], functions)
    if any(len(function.pieces) == depth for function in functions):
        return whole
    parts = [_cover(group, called, depth + 1) for _, group in _grouped(functions, lambda each: each.pieces[depth])]
    apart = Cover(
        [each for part in parts for each in part.patterns], [each for part in parts for each in part.functions]
    )
    return min(whole, apart, key=Cover.cost)


def linker_script(functions: list[Function], tiers: Iterable[set[str]]) -> str:
    """Each tier of called functions comes after the one before."""
    lines = [HEADER, "SECTIONS {", ".text.hot : {"]
    for called in tiers:
        placed: set[Function] = set()
        for files, own in _grouped(functions, lambda each: each.files):
            cover = _cover(own, called)
            placed.update(cover.functions)
            if cover.patterns:
                lines += [f"{files}(", *cover.patterns, ")"]
        functions = [function for function in functions if function not in placed]
    return "\n".join([*lines, "}", "} INSERT BEFORE .text;", ""])
