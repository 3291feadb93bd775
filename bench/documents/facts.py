"""What a file holds, and the ways in which a result may give each thing."""

import bisect
import re
from collections import Counter
from dataclasses import dataclass
from enum import Enum
from itertools import combinations
from typing import Protocol

from .result import NUMBER, Result, normal, squeezed

WORD = re.compile(r"[^\W\d_]{3,}")
TOKEN = re.compile(r"[^\W_]+")
MATH = re.compile(r"\$\$[^$]+\$\$|\$[^$]+\$|<math.*?</math>", re.DOTALL)
ROMAN = {"i": 1, "v": 5, "x": 10}
SHORTEST_CELL = 3
ITEM_START = 24


class Aspect(Enum):
    TEXT = "Words and numbers"
    COLUMN = "Columns"
    FORMAT = "Dates, percentages and currencies"
    LIST = "List numbers"
    DELETION = "Deleted text"
    COMMENT = "Comments and cells' notes"
    FOOTNOTE = "Footnotes"
    HEADER = "Headers and footers"
    EQUATION = "Equations"
    SPEAKER = "Speaker notes"
    CHART = "Charts' values"
    DRAWING = "Diagrams and sheets' text boxes"
    HIDDEN = "Hidden sheets, rows and columns"
    ATTACHMENT = "Attachments"


class Fact(Protocol):
    @property
    def aspect(self) -> Aspect: ...

    def faults(self, result: Result) -> list[str]:
        """What `result` lacks or has wrong."""


@dataclass(frozen=True)
class Text:
    """Every number must stand whole, and every word, anywhere in the result."""

    aspect: Aspect
    text: str

    def faults(self, result: Result) -> list[str]:
        source = normal(self.text)
        numbers = set(NUMBER.findall(source)) - result.numbers
        words = {word for word in set(WORD.findall(source)) if word not in result.letters}
        return sorted(numbers) + sorted(words)


@dataclass(frozen=True)
class Value:
    """A number in any of `forms`, to five digits or six decimals, with `sign` beside it."""

    aspect: Aspect
    forms: tuple[float, ...]
    sign: str = ""

    def faults(self, result: Result) -> list[str]:
        for form in map(abs, self.forms):
            slack = max(form * 1e-5, 1e-6)
            first = bisect.bisect_left(result.values, (form - slack, ""))
            last = bisect.bisect_left(result.values, (form + slack, ""))
            if any(normal(self.sign) in result.values[index][1] for index in range(first, last)):
                return []
        return [f"{self.forms[0]:g}{self.sign}"]


@dataclass(frozen=True)
class Spelling:
    """A date, a time or a name, in any of `forms`."""

    aspect: Aspect
    forms: tuple[str, ...]

    def faults(self, result: Result) -> list[str]:
        text = result.text.replace("\\_", "_")
        for form in self.forms:
            if re.search(rf"{re.escape(normal(form))}(?!\d)", text):
                return []
        return [self.forms[0]]


@dataclass(frozen=True)
class Table:
    """Cells of one column must stay in one column, and cells of different columns must keep their order."""

    cells: tuple[tuple[int, str], ...]
    """Each cell's column and text. A cell across columns is left out, since it may stand in any of them."""
    aspect: Aspect = Aspect.COLUMN

    def faults(self, result: Result) -> list[str]:
        places: dict[tuple[int, int], str] = {}
        for column, text in self.cells:
            found = result.columns.get(squeezed(text), [])
            if len(found) == 1:
                places.setdefault((column, found[0]), text.strip())
        for left, right in combinations(sorted(places), 2):
            if (left[0] == right[0]) != (left[1] == right[1]) or left[1] > right[1]:
                return [f"{places[left]!r} against {places[right]!r}"]
        return []


def tables(grids: list[list[tuple[int, str]]]) -> list[Fact]:
    """Only a text that one cell of the file has can be found again with certainty."""
    counts = Counter(squeezed(text) for grid in grids for _, text in grid)
    distinct = {key for key, count in counts.items() if count == 1 and len(key) >= SHORTEST_CELL}
    wide = [grid for grid in grids if len({column for column, _ in grid}) > 1]
    kept = [tuple(cell for cell in grid if squeezed(cell[1]) in distinct) for grid in wide]
    return [Table(cells) for cells in kept if len(cells) > 1]


@dataclass(frozen=True)
class Item:
    """A list's label must come before its text on the line. Markdown's `2.` will do for `b)`, `ii.` and `1.2`."""

    label: str
    text: str
    aspect: Aspect = Aspect.LIST

    def faults(self, result: Result) -> list[str]:
        start = r"(?:[^\w\n]|_)*".join(squeezed(self.text)[:ITEM_START])
        places = [match.start() for match in re.finditer(start, result.text)]
        labels = _ordinals(TOKEN.findall(normal(self.label))[-1])
        for place in places:
            before = result.text[result.text.rfind("\n", 0, place) + 1 : place]
            if labels.intersection(TOKEN.findall(before)):
                return []
        # Text that is lost altogether is another fact's fault.
        return [f"{self.label} {self.text.strip()[:ITEM_START]}"] if places else []


def _ordinals(label: str) -> set[str]:
    ordinals = {label, label.lstrip("0")}
    if re.fullmatch("[a-z]", label):
        ordinals.add(str(ord(label) - ord("a") + 1))
    if re.fullmatch("[ivx]+", label):
        digits = [ROMAN[letter] for letter in label]
        pairs = zip(digits, [*digits[1:], 0], strict=True)
        ordinals.add(str(sum(-digit if digit < following else digit for digit, following in pairs)))
    return ordinals


@dataclass(frozen=True)
class Deletion:
    """Deleted words and numbers must be marked as deleted, or be left out."""

    text: str
    rest: str
    """The file's other text. What is also there proves nothing."""
    aspect: Aspect = Aspect.DELETION

    def faults(self, result: Result) -> list[str]:
        deleted = set(Text(self.aspect, self.text).faults(Result(self.rest)))
        return sorted(deleted & (set(WORD.findall(result.live.text)) | result.live.numbers))


@dataclass(frozen=True)
class Equation:
    """Its Latin letters and digits must be within one formula of LaTeX or MathML, or follow each other as text."""

    text: str
    aspect: Aspect = Aspect.EQUATION

    def faults(self, result: Result) -> list[str]:
        symbols = _symbols(self.text)
        if symbols in _symbols(result.text):
            return []
        if any(Counter(symbols) <= Counter(formula) for formula in MATH.findall(result.text)):
            return []
        return [self.text.strip()]


def _symbols(text: str) -> str:
    return re.sub("[^a-z0-9]", "", normal(text))


@dataclass(frozen=True)
class Numbers:
    """Every number must stand whole, anywhere in the result. Words do not count."""

    text: str
    aspect: Aspect = Aspect.TEXT

    def faults(self, result: Result) -> list[str]:
        return sorted(set(NUMBER.findall(normal(self.text))) - result.numbers)


@dataclass(frozen=True)
class Versions:
    """One version will do, as of a mail that is sent both as text and as HTML."""

    versions: tuple[tuple[Fact, ...], ...]
    aspect: Aspect = Aspect.TEXT

    def faults(self, result: Result) -> list[str]:
        faults = [[fault for fact in version for fault in fact.faults(result)] for version in self.versions]
        return min(faults, key=len, default=[])
