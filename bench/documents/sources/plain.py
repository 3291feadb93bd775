"""What a CSV file, a web page, a book or a mail holds, by Python's own parsers."""

import csv
import email
import email.policy
import io
from html.parser import HTMLParser
from pathlib import PurePosixPath
from urllib.parse import unquote
from xml.etree.ElementTree import Element, SubElement
from zipfile import ZipFile

from ..facts import Aspect, Deletion, Fact, Item, Spelling, Text, Versions, tables
from .office import list_label
from .package import Source, outermost

JOINED = {"b", "i", "u", "em", "strong", "span", "font"}
DELETED = {"del", "s", "strike"}
SKIPPED = {"title", "script", "style", "noscript", "template", "svg", "math", "select", "iframe", *DELETED}
VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
ENDED_BY = {"li": {"li"}, "p": {"p", "li", "td", "th", "tr"}, "td": {"td", "th", "tr"}, "th": {"td", "th", "tr"}}
"""The tags that end an element whose own end tag was left out."""
LIST_STYLES = {"a": "alpha", "i": "roman"}


def table(source: Source) -> list[Fact]:
    text = source.file.read_text(encoding="utf-8-sig")
    separator = max(",;\t|", key=text.partition("\n")[0].count)
    cells = [cell for row in csv.reader(io.StringIO(text), delimiter=separator) for cell in enumerate(row)]
    return [Text(Aspect.TEXT, " ".join(text for _, text in cells)), *tables([cells])]


class _Tree(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.root = Element("")
        self._open = [self.root]

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        while tag in ENDED_BY.get(self._open[-1].tag, ()) or tag == self._open[-1].tag == "tr":
            self._open.pop()
        element = SubElement(self._open[-1], tag, {key: value or "" for key, value in attrs})
        if tag not in VOID:
            self._open.append(element)

    def handle_endtag(self, tag: str) -> None:
        if any(element.tag == tag for element in self._open):
            while self._open.pop().tag != tag:
                pass

    def handle_data(self, data: str) -> None:
        SubElement(self._open[-1], "span").text = data


def _text(element: Element) -> str:
    text = (element.text or "") + "".join(" " if child.tag in SKIPPED else _text(child) for child in element)
    return text if element.tag in JOINED else f" {text} "


def _html(pages: list[str]) -> list[Fact]:
    root = Element("")
    for markup in pages:
        tree = _Tree()
        tree.feed(markup)
        tree.close()
        root.append(tree.root)
    facts = [Text(Aspect.TEXT, _text(root)), *tables([_cells(grid) for grid in outermost(root, {"table"}, SKIPPED)])]
    for numbered in root.iter("ol"):
        facts += _items(numbered)
    deleted = " ".join(map(_text, outermost(root, DELETED)))
    if deleted.strip():
        facts.append(Deletion(deleted, _text(root)))
    return facts


def _cells(grid: Element) -> list[tuple[int, str]]:
    cells = []
    covered: set[tuple[int, int]] = set()
    for number, row in enumerate(outermost(grid, {"tr"})):
        column = 0
        for cell in outermost(row, {"td", "th"}):
            while (number, column) in covered:
                column += 1
            width = _count(cell, "colspan", 1)
            for below in range(1, _count(cell, "rowspan", 1)):
                covered.update((number + below, column + beside) for beside in range(width))
            if width == 1:
                cells.append((column, _text(cell)))
            column += width
    return cells


def _count(element: Element, key: str, default: int) -> int:
    value = element.get(key, "")
    return int(value) if value.isdecimal() else default


def _items(numbered: Element) -> list[Fact]:
    items: list[Fact] = []
    style = LIST_STYLES.get(numbered.get("type", "").lower(), "")
    number = _count(numbered, "start", 1)
    for item in numbered.iterfind("li"):
        number = _count(item, "value", number)
        items.append(Item(list_label(number, style), _text(item)))
        number += 1
    return items


def page(source: Source) -> list[Fact]:
    return _html([source.file.read_text(encoding="utf-8-sig")])


def book(source: Source) -> list[Fact]:
    index = source.parts(r"META-INF/container\.xml")[0].findall(".//{*}rootfile")[0].attrib["full-path"]
    contents = source.parts(index)[0]
    paths = {item.attrib["id"]: unquote(item.attrib["href"]) for item in contents.iterfind("{*}manifest/{*}item")}
    chapters = [paths[item.attrib["idref"]] for item in contents.iterfind("{*}spine/{*}itemref")]
    with ZipFile(source.file) as package:
        return _html([package.read(str(PurePosixPath(index).parent / chapter)).decode() for chapter in chapters])


def mail(source: Source) -> list[Fact]:
    message = email.message_from_bytes(source.file.read_bytes(), policy=email.policy.default)
    facts: list[Fact] = [Text(Aspect.TEXT, str(message.get("Subject", "")))]
    versions: list[tuple[Fact, ...]] = []
    if (text := message.get_body(("plain",))) is not None:
        versions.append((Text(Aspect.TEXT, text.get_content()),))
    if (html := message.get_body(("html",))) is not None:
        versions.append(tuple(_html([html.get_content()])))
    facts.append(Versions(tuple(versions)))
    for part in message.walk():
        if part.get_content_disposition() == "attachment":
            if filename := part.get_filename():
                facts.append(Spelling(Aspect.ATTACHMENT, (filename,)))
            if part.get_content_type() == "text/plain":
                facts.append(Text(Aspect.ATTACHMENT, part.get_content()))
    return facts
