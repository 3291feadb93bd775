"""Finds what a file holds without either reader: with `pdftotext`, LibreOffice, or Python's own library."""

import csv
import subprocess
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree
from zipfile import BadZipFile

from ..facts import Fact, Numbers
from . import office, open_document, plain, sheets
from .package import Source


@dataclass(frozen=True)
class Kind:
    name: str
    parser: str
    """Longhaul's name for the format."""
    find_facts: Callable[[Source], list[Fact]]


def facts_of(file: Path, conversion: Path | None) -> list[Fact]:
    """Empty if the file cannot be judged, as when it is damaged or has a password."""
    if conversion and not conversion.exists():
        return []
    try:
        return KINDS[file.suffix.lower()].find_facts(Source(file.absolute(), conversion))
    except (subprocess.SubprocessError, BadZipFile, ElementTree.ParseError, csv.Error, LookupError, ValueError):
        return []


def _pdf(source: Source) -> list[Fact]:
    command = ["pdftotext", "-layout", "-l", "1", "-enc", "UTF-8", str(source.file), "-"]
    page = subprocess.run(command, capture_output=True, check=True, timeout=60).stdout
    return [Numbers(page.decode(errors="replace"))]


KINDS = {
    ".pdf": Kind("PDF", "Pdf", _pdf),
    ".docx": Kind("Word", "Words", office.word),
    ".pptx": Kind("PowerPoint", "Slides", office.deck),
    ".xlsx": Kind("Excel", "Sheets", sheets.workbook),
    ".xlsm": Kind("Excel", "Sheets", sheets.workbook),
    ".csv": Kind("CSV", "Table", plain.table),
    ".html": Kind("HTML", "Html", plain.page),
    ".odt": Kind("OpenDocument", "OpenDocument", open_document.document),
    ".odp": Kind("OpenDocument", "OpenDocument", open_document.document),
    ".ods": Kind("OpenDocument", "Sheets", sheets.open_workbook),
    ".epub": Kind("EPUB", "Epub", plain.book),
    ".eml": Kind("Mail", "Mail", plain.mail),
}
