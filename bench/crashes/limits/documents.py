"""Limits on the parser of documents, and on its cache."""

import os
import time
import zipfile
from pathlib import Path

from ..site import Site
from .edge import MB, Attempt, Edge, Files, sparse_file, timed
from .tools import call

SCHEMAS = "http://schemas.openxmlformats.org"
# The parser holds 24 bytes for each cell of a row up to its last, so a row that reaches this column takes 384 KB.
LAST_COLUMN = "XFD"
ROW_KILOBYTES = 384


def _reading(name: str, files: Files) -> Attempt:
    return call("read_document", lambda _: {"path": name, "limit": 1}, files)


def _workbook(folder: Path, cells: list[tuple[str, int, str]]) -> None:
    """Each cell is a column, a row and a text, in a row of its own."""
    kind = f"{SCHEMAS}/officeDocument/2006/relationships"
    rows = "".join(
        f'<row r="{row}"><c r="{column}{row}" t="inlineStr"><is><t>{text}</t></is></c></row>'
        for column, row, text in cells
    )

    def link(type_: str, target: str) -> str:
        return f'<Relationships><Relationship Id="a" Type="{kind}/{type_}" Target="{target}"/></Relationships>'

    sheets = '<sheets><sheet name="A" sheetId="1" r:id="a"/></sheets>'
    with zipfile.ZipFile(folder / "a.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as book:
        book.writestr("_rels/.rels", link("officeDocument", "xl/workbook.xml"))
        book.writestr("xl/workbook.xml", f'<workbook xmlns:r="{kind}">{sheets}</workbook>')
        book.writestr("xl/_rels/workbook.xml.rels", link("worksheet", "worksheets/a.xml"))
        book.writestr("xl/worksheets/a.xml", f"<worksheet><sheetData>{rows}</sheetData></worksheet>")


def _long_text(folder: Path, size: int) -> None:
    """The text is `size` bytes long with the rows' numbers and the breaks between them."""
    rows = range(1, 8193)
    share, rest = divmod(size + 1 - sum(len(f"{row}: \n") for row in rows), len(rows))
    _workbook(folder, [("A", row, "x" * (share + (row <= rest))) for row in rows])


def _wide_grid(folder: Path, megabytes: int) -> None:
    _workbook(folder, [(LAST_COLUMN, row + 1, "x") for row in range(megabytes * 1024 // ROW_KILOBYTES)])


def _one_cell(folder: Path, _: int) -> None:
    _workbook(folder, [("A", 1, "first")])


def _endless_page(folder: Path, _: int) -> None:
    """Parsing takes time by the square of the depth."""
    (folder / "a.html").write_text("<div>" * 2_000_000)


def _padded_workbook(folder: Path, size: int) -> None:
    path = folder / "a.xlsx"
    _one_cell(folder, size)
    with zipfile.ZipFile(path, "a") as book:
        book.writestr("padding", "")
    # All but the padding itself.
    before = path.stat().st_size
    _one_cell(folder, size)
    with zipfile.ZipFile(path, "a") as book:
        book.writestr("padding", bytes(size - before))


def _cached(site: Site, size: int, hours: int) -> str:
    """Has a file parsed while the cache holds an entry of this size and age."""
    entry, written = site.home / "cache/documents" / ("0" * 32), time.time() - hours * 3600
    entry.parent.mkdir(parents=True)
    sparse_file(entry, size)
    os.utime(entry, (written, written))
    said = _reading("a.xlsx", _one_cell)(site, 1)
    return said if entry.exists() else f"{said} The entry is gone."


EDGES = [
    Edge("bytes in a file", 64 * MB, "over 64 MB", _reading("a.xlsx", _padded_workbook)),
    Edge("bytes of text", 128 * MB, "over 128 MB of text", _reading("a.xlsx", _long_text), is_slow=True),
    # Just within it, such a sheet has too much text.
    Edge("megabytes of memory", 3072, "over 3 GB", _reading("a.xlsx", _wide_grid), only_past=True, is_slow=True),
    Edge("seconds", 60, "over 60 s", timed(_reading("a.html", _endless_page), 60, 15), only_past=True, is_slow=True),
    Edge("bytes in the cache", 1024 * MB, "is gone", lambda site, n: _cached(site, n, 1)),
    Edge("hours in the cache", 30 * 24 - 1, "is gone", lambda site, n: _cached(site, 1, n)),
]
