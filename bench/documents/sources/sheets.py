"""What a workbook holds: its cells as LibreOffice shows them, and the rest by its XML."""

import re
import unicodedata
from collections.abc import Callable
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from ..facts import Aspect, Fact, Spelling, Text, Value, tables
from ..result import VALUE, squeezed
from . import office, open_document
from .package import Source, attribute, outermost

HEADER_CODE = re.compile(r'&"[^"]*"|&K.{6}|&\d+|&.')
DURATION = re.compile(r"PT(\d+)H(\d+)M")


def workbook(source: Source) -> list[Fact]:
    sheets = source.parts(r"xl/worksheets/[^/]+\.xml")
    stored = {squeezed(office.text_of(text)) for part in source.parts(r"xl/sharedStrings\.xml") for text in part}
    for sheet in sheets:
        for cell in sheet.iterfind("{*}sheetData/{*}row/{*}c"):
            value = cell.findtext("{*}v") or ""
            is_number = bool(value) and cell.get("t", "n") == "n"
            stored.add(f"{float(value):.12g}" if is_number else squeezed(value + office.text_of(cell)))

    def is_stored(cell: Element) -> bool:
        """LibreOffice calculates some formulas and pivot tables anew, which no reader is asked to do."""
        if attribute(cell, "value"):
            return f"{float(attribute(cell, 'value')):.12g}" in stored
        if attribute(cell, "value-type") == "string":
            return squeezed(_shown(cell)) in stored
        return not attribute(cell, "formula")

    formats = [code for part in source.parts(r"xl/styles\.xml") for code in part.iterfind("{*}numFmts/{*}numFmt")]
    codes = "".join(re.sub(r"\[\$", "[", code.attrib["formatCode"]) for code in formats)
    facts = _cells(ElementTree.fromstring(source.converted()), is_stored, codes)
    for sheet in sheets:
        lines = outermost(sheet, {"oddHeader", "oddFooter"}, {"sheetData", "customSheetViews"})
        facts += [office.header(HEADER_CODE.sub(" ", line.text or "")) for line in lines]
    return facts + _comments(source) + office.texts(Aspect.DRAWING, source.parts(r"xl/drawings/drawing\d*\.xml"))


def _comments(source: Source) -> list[Fact]:
    parts = source.parts(r"xl/comments\d*\.xml")
    notes = [office.text_of(note) for part in parts for note in part.iterfind(".//{*}comment")]
    threads = source.parts(r"xl/threadedComments/[^/]+\.xml")
    if threads:
        # Excel stores a thread again as a note, with a preface for its older versions.
        notes = [text.text or "" for part in threads for text in part.iterfind(".//{*}text")]
    return [Text(Aspect.COMMENT, note) for note in notes]


def open_workbook(source: Source) -> list[Fact]:
    root = source.parts(r"content\.xml")[0]
    signs = "".join(sign.text or "" for sign in root.iterfind(".//{*}currency-symbol"))
    return _cells(root, lambda _: True, signs) + open_document.asides(root)


def _cells(root: Element, is_stored: Callable[[Element], bool], signs: str) -> list[Fact]:
    """`signs` has the currencies that the file names. LibreOffice takes any other from its own region."""
    hidden_styles = {
        attribute(style, "name")
        for style in root.iterfind("{*}automatic-styles/{*}style")
        if attribute(style.find("{*}table-properties"), "display") == "false"
    }
    facts: list[Fact] = []
    grids = []
    for sheet in root.iterfind("{*}body/{*}spreadsheet/{*}table"):
        if sheet.find("{*}table-source") is not None:
            continue  # A copy of another workbook's sheet.
        hidden_columns = _hidden_columns(sheet)
        grid = []
        for row in outermost(sheet, {"table-row"}, {"shapes"}):
            is_hidden = attribute(sheet, "style-name") in hidden_styles or _is_hidden(row)
            for column, cell in open_document.cells_of(row):
                if not _shown(cell) or not is_stored(cell):
                    continue
                facts += _cell(cell, signs, is_hidden or column in hidden_columns)
                if not open_document.is_merged(cell):
                    grid.append((column, _shown(cell)))
        grids.append(grid)
    return facts + tables(grids)


def _is_hidden(line: Element) -> bool:
    return attribute(line, "visibility", "visible") != "visible"


def _hidden_columns(sheet: Element) -> set[int]:
    hidden: set[int] = set()
    first = 0
    for column in outermost(sheet, {"table-column"}, {"table-row", "shapes"}):
        end = first + int(attribute(column, "number-columns-repeated", "1"))
        if _is_hidden(column):
            hidden.update(range(first, end))
        first = end
    return hidden


def _shown(cell: Element) -> str:
    return "".join(map(open_document.text_of, cell.iterfind("{*}p"))).strip()


def _cell(cell: Element, signs: str, is_hidden: bool) -> list[Fact]:
    content = Aspect.HIDDEN if is_hidden else Aspect.TEXT
    form = Aspect.HIDDEN if is_hidden else Aspect.FORMAT
    shown = _shown(cell)
    kind = attribute(cell, "value-type")
    if kind == "string":
        return [Text(content, shown)]
    if kind == "date":
        return [Spelling(form, (shown, attribute(cell, "date-value").partition("T")[0]))]
    if kind == "time" and (time := DURATION.match(attribute(cell, "time-value"))):
        hours = int(time[1])
        return [Spelling(form, (shown, f"{hours}:{time[2]}", f"{hours % 24}:{time[2]}"))]
    if not attribute(cell, "value"):
        return []

    value = float(attribute(cell, "value"))
    digits = VALUE.findall(shown.lower())
    rounded = [float(digits[0].replace(",", ""))] if len(digits) == 1 else []
    if kind == "percentage" and "%" in shown:
        return [Value(form, (value * 100, *rounded), "%")]
    if re.fullmatch(r"0\d+", shown):
        return [Spelling(form, (shown,))]
    facts: list[Fact] = [Value(content, (value, *rounded))]
    for sign in shown:
        if digits and unicodedata.category(sign) == "Sc" and sign in signs:
            facts.append(Value(form, (value, *rounded), sign))
    return facts
