"""A reader's text, taken apart so that it does not matter which reader wrote it."""

import re
import unicodedata
from collections import defaultdict
from functools import cached_property

NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
VALUE = re.compile(r"\d+(?:,\d{3})*(?:\.\d+)?(?:e[-+]?\d+)?")
NOT_A_LETTER = re.compile(r"[\W\d_]+")
MARKUP = re.compile(r"[*_~^{}\\]|</?(?:u|sub|sup)>")
CELL_BORDER = re.compile(r"(?<!\\)\|")
NOT_SHOWN = re.compile(r"<br>|(?<=])\((?:[^()]|\([^()]*\))*\)")
"""A line break in a cell, and a link's address."""
BROKEN_ROW = re.compile(r"^\|.*[^|\s] *\n(?:[^|\n].*\n|\n)*?[^|\n].*\| *$", re.MULTILINE)
"""A row of a Markdown table with a line break in one of its cells."""
DELETED = re.compile(r"~~~~.*?~~~~|~~.*?~~|<(del|s)>.*?</\1>|\[(?:deleted|moved)(?:[^][]|\[[^]]*])*]", re.DOTALL)
BESIDE = 4


def normal(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def squeezed(text: str) -> str:
    """The letters and digits alone."""
    return re.sub(r"[\W_]+", "", normal(text))


class Result:
    def __init__(self, text: str) -> None:
        self.text = normal(text)
        self.plain = MARKUP.sub("", self.text)

    @cached_property
    def numbers(self) -> set[str]:
        # Markup may part two numbers, or stand within one.
        return set(NUMBER.findall(self.text)) | set(NUMBER.findall(self.plain))

    @cached_property
    def letters(self) -> str:
        return NOT_A_LETTER.sub("", self.text) + " " + NOT_A_LETTER.sub("", self.plain)

    @cached_property
    def values(self) -> list[tuple[float, str]]:
        """Each number with the characters beside it, from the least."""
        found = []
        for match in VALUE.finditer(self.text):
            before = self.text[max(match.start() - BESIDE, 0) : match.start()]
            after = self.text[match.end() : match.end() + BESIDE]
            beside = re.split(r"[|\n]", before)[-1] + re.split(r"[|\n]", after)[0]
            found.append((float(match[0].replace(",", "")), beside))
        return sorted(found)

    @cached_property
    def columns(self) -> dict[str, list[int]]:
        """The columns in which each cell's letters and digits stand."""
        columns = defaultdict(list)
        for line in BROKEN_ROW.sub(lambda row: row[0].replace("\n", " "), self.text).splitlines():
            cells = CELL_BORDER.split(line)
            if len(cells) > 1:
                for column, cell in enumerate(cells):
                    columns[squeezed(NOT_SHOWN.sub("", cell))].append(column)
        return dict(columns)

    @cached_property
    def live(self) -> "Result":
        """What is not marked as deleted."""
        return Result(DELETED.sub(" ", self.text))
