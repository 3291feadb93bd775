"""Opens the XML in a zipped file, and LibreOffice's conversion of it."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element
from zipfile import ZipFile

from ..facts import Fact, Item
from ..result import squeezed

LABELLED = re.compile(r"^ *(\(?\w+(?:\.\w+)*[.)]?) (.+)", re.MULTILINE)


@dataclass(frozen=True)
class Source:
    file: Path
    conversion: Path | None

    def parts(self, pattern: str) -> list[Element]:
        with ZipFile(self.file) as package:
            names = [name for name in package.namelist() if re.fullmatch(pattern, name)]
            return [ElementTree.fromstring(data) for name in names if (data := package.read(name))]

    def converted(self) -> str:
        return self.conversion.read_text(encoding="utf-8-sig") if self.conversion else ""

    def items(self, paragraphs: list[str]) -> list[Fact]:
        """A list's label is what LibreOffice's plain text has before a paragraph's own text."""
        known = set(map(squeezed, paragraphs)) - {""}
        return [
            Item(label, text)
            for label, text in LABELLED.findall(self.converted())
            if squeezed(text) in known and squeezed(label + text) not in known
        ]


def name(element: Element) -> str:
    return element.tag.rpartition("}")[2]


def attribute(element: Element | None, wanted: str, default: str = "") -> str:
    """An attribute's value, whatever its namespace."""
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.rpartition("}")[2] == wanted), default)


def outermost(root: Element, names: Collection[str], skipped: Collection[str] = ()) -> Iterator[Element]:
    for child in root:
        if name(child) in names:
            yield child
        elif name(child) not in skipped:
            yield from outermost(child, names, skipped)
