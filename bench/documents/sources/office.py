"""What a Word file or a deck holds, by its XML."""

import re
from xml.etree.ElementTree import Element

from ..facts import Aspect, Deletion, Equation, Fact, Item, Text, Value, tables
from .package import Source, attribute, name, outermost

BREAKS = {"p", "br", "cr", "tab", "sym", "noBreakHyphen", "footnoteReference", "drawing", "si", "is"}
DELETED = {"del", "moveFrom"}
SKIPPED = {"Fallback", "oMath", "fld", "rPh", *DELETED}
"""A second copy of a shape, equations, slide numbers, phonetic guides and deleted text."""


def text_of(element: Element) -> str:
    if name(element) in ("t", "delText"):
        return element.text or ""
    text = "".join(" " if name(child) in SKIPPED else text_of(child) for child in element)
    return f" {text} " if name(element) in BREAKS else text


def texts(aspect: Aspect, elements: list[Element]) -> list[Fact]:
    return [Text(aspect, text_of(element)) for element in elements]


def header(text: str) -> Fact:
    """Only the words count, since a number may be that of the page."""
    return Text(Aspect.HEADER, re.sub(r"\d", " ", text))


def word(source: Source) -> list[Fact]:
    body = source.parts(r"word/document\d*\.xml")[0]
    facts = texts(Aspect.TEXT, [body])
    facts += texts(Aspect.FOOTNOTE, source.parts(r"word/(footnotes|endnotes)\.xml"))
    facts += texts(Aspect.COMMENT, source.parts(r"word/comments\.xml"))
    facts += [header(text_of(part)) for part in _shown_headers(source, body)]
    facts += source.items([text_of(paragraph) for paragraph in body.iterfind(".//{*}p")])
    facts += tables([_word_cells(table) for table in outermost(body, {"tbl"}, SKIPPED)])
    deleted = " ".join(map(text_of, outermost(body, DELETED)))
    if deleted.strip():
        facts.append(Deletion(deleted, " ".join(map(text_of, source.parts(r"word/[^/]+\.xml")))))
    return facts + _equations(body) + _drawings(source, "word")


def _shown_headers(source: Source, body: Element) -> list[Element]:
    links = [link for part in source.parts(r"word/_rels/document\d*\.xml\.rels") for link in part]
    targets = {link.get("Id"): link.attrib["Target"].rpartition("/")[2] for link in links}
    settings = source.parts(r"word/settings\.xml")
    has_even = any(part.find("{*}evenAndOddHeaders") is not None for part in settings)
    parts = []
    for section in body.iterfind(".//{*}sectPr"):
        is_shown = {"default": True, "even": has_even, "first": section.find("{*}titlePg") is not None}
        for reference in outermost(section, {"headerReference", "footerReference"}):
            if is_shown[attribute(reference, "type", "default")]:
                parts += source.parts("word/" + re.escape(targets[attribute(reference, "id")]))
    return parts


def _word_cells(table: Element) -> list[tuple[int, str]]:
    cells = []
    for row in outermost(table, {"tr"}):
        column = int(attribute(row.find("{*}trPr/{*}gridBefore"), "val", "0"))
        for cell in outermost(row, {"tc"}):
            span = int(attribute(cell.find("{*}tcPr/{*}gridSpan"), "val", "1"))
            if span == 1:
                cells.append((column, text_of(cell)))
            column += span
    return cells


def _equations(root: Element) -> list[Fact]:
    equations = outermost(root, {"oMath"}, DELETED)
    return [Equation(text_of(equation)) for equation in equations]


def _drawings(source: Source, folder: str) -> list[Fact]:
    facts = texts(Aspect.DRAWING, source.parts(rf"{folder}/diagrams/data\d*\.xml"))
    for chart in source.parts(rf"{folder}/charts/chart\d*\.xml"):
        for series in outermost(chart, {"val", "yVal"}, {"extLst", "errBars"}):
            for point in series.iterfind(".//{*}pt/{*}v"):
                if re.fullmatch(r"[-+.\dEe]+", point.text or ""):
                    value = float(point.text or "")
                    facts.append(Value(Aspect.CHART, (value, value * 100)))
    return facts


def deck(source: Source) -> list[Fact]:
    slides = source.parts(r"ppt/slides/[^/]+\.xml")
    facts = texts(Aspect.TEXT, slides)
    for notes in source.parts(r"ppt/notesSlides/[^/]+\.xml"):
        shapes = notes.iterfind(".//{*}sp")
        bodies = [shape for shape in shapes if attribute(shape.find(".//{*}ph"), "type") == "body"]
        facts += texts(Aspect.SPEAKER, bodies)
    for comments in source.parts(r"ppt/comments/[^/]+\.xml"):
        facts += texts(Aspect.COMMENT, [comments])
        facts += [Text(Aspect.COMMENT, text.text or "") for text in comments.iterfind(".//{*}text")]
    for slide in slides:
        facts += _equations(slide)
        for box in outermost(slide, {"txBody"}, SKIPPED):
            facts += _slide_items(box)
    facts += tables([_slide_cells(table) for slide in slides for table in outermost(slide, {"tbl"}, SKIPPED)])
    return facts + _drawings(source, "ppt")


def _slide_cells(table: Element) -> list[tuple[int, str]]:
    # A deck keeps the cells that a merged one covers.
    return [
        (column, text_of(cell))
        for row in table.iterfind("{*}tr")
        for column, cell in enumerate(row.iterfind("{*}tc"))
        if cell.get("gridSpan", "1") == "1"
    ]


def _slide_items(box: Element) -> list[Fact]:
    items: list[Fact] = []
    counts: dict[int, int] = {}
    for paragraph in box.iterfind("{*}p"):
        text = text_of(paragraph)
        if not text.strip():
            continue
        level = int(attribute(paragraph.find("{*}pPr"), "lvl", "0"))
        numbering = paragraph.find("{*}pPr/{*}buAutoNum")
        earlier = counts.get(level, 0)
        counts = {outer: count for outer, count in counts.items() if outer < level}
        if numbering is not None:
            counts[level] = earlier + 1
            items.append(Item(list_label(int(numbering.get("startAt", "1")) + earlier, numbering.attrib["type"]), text))
    return items


def list_label(number: int, style: str) -> str:
    if style.startswith("alpha"):
        return chr(ord("a") + (number - 1) % 26)
    if style.startswith("roman"):
        units = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]
        return "x" * (number // 10) + units[number % 10]
    return str(number)
