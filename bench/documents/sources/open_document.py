"""What an OpenDocument text or deck holds, by its XML."""

from collections.abc import Iterator
from xml.etree.ElementTree import Element

from ..facts import Aspect, Deletion, Equation, Fact, Text, Value, tables
from .office import header
from .package import Source, attribute, name, outermost

ASIDES = {"annotation": Aspect.COMMENT, "note-body": Aspect.FOOTNOTE, "notes": Aspect.SPEAKER}
SKIPPED = {"note-citation", "page-number", "binary-data", "tracked-changes", "change-info", "title", "desc", *ASIDES}
CELLS = {"table-cell", "covered-table-cell"}


def text_of(element: Element, is_in_paragraph: bool = False) -> str:
    is_in_paragraph = is_in_paragraph or name(element) in ("p", "h")
    pieces = [element.text or ""] if is_in_paragraph else []
    for child in element:
        pieces.append(" " if name(child) in SKIPPED else text_of(child, is_in_paragraph))
        if is_in_paragraph:
            pieces.append(child.tail or "")
    text = "".join(pieces)
    return text if name(element) == "span" else f" {text} "


def asides(root: Element) -> list[Fact]:
    return [Text(ASIDES[name(aside)], text_of(aside)) for aside in outermost(root, ASIDES, {"tracked-changes"})]


def cells_of(row: Element) -> Iterator[tuple[int, Element]]:
    """Each cell that is not covered, with its column. A cell that is repeated comes twice at most."""
    column = 0
    for cell in outermost(row, CELLS):
        repeats = int(attribute(cell, "number-columns-repeated", "1"))
        if name(cell) == "table-cell":
            for repeat in range(min(repeats, 2)):
                yield column + repeat, cell
        column += repeats


def is_merged(cell: Element) -> bool:
    return attribute(cell, "number-columns-spanned", "1") != "1"


def document(source: Source) -> list[Fact]:
    body = source.parts(r"content\.xml")[0]
    facts = [Text(Aspect.TEXT, text_of(body)), *asides(body)]
    facts += source.items([text_of(element) for element in body.iter() if name(element) in ("p", "h")])
    facts += tables([_cells(table) for table in outermost(body, {"table"}, SKIPPED)])
    deleted = " ".join(map(text_of, outermost(body, {"deletion"})))
    if deleted.strip():
        facts.append(Deletion(deleted, " ".join(map(text_of, [body, *outermost(body, ASIDES)]))))
    for styles in source.parts(r"styles\.xml"):
        # The other page styles may be unused.
        for page in styles.iterfind(".//{*}master-page"):
            if attribute(page, "name") == "Standard":
                facts += [header(text_of(part)) for part in outermost(page, {"header", "footer"})]
    for embedded in source.parts(r"[^/]+/content\.xml"):
        facts += _embedded(embedded)
    return facts


def _cells(table: Element) -> list[tuple[int, str]]:
    rows = outermost(table, {"table-row"})
    return [(column, text_of(cell)) for row in rows for column, cell in cells_of(row) if not is_merged(cell)]


def _embedded(root: Element) -> list[Fact]:
    if name(root) == "math":
        return [Equation("".join(token.text or "" for token in outermost(root, {"mi", "mn", "mtext"})))]
    stored = [attribute(cell, "value") for cell in root.iterfind(".//{*}chart//{*}table-cell")]
    values = [float(value) for value in stored if value not in ("", "NaN")]
    return [Value(Aspect.CHART, (value, value * 100)) for value in values]
