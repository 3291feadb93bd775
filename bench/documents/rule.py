"""The one rule by which both readers are judged."""

import re
from enum import Enum

from .facts import Aspect, Fact
from .readers import Reading
from .result import Result

LOSS = re.compile(r"(?i)left out|not (?:be )?(?:read|shown|decoded|supported)|unsupported|missing|removed|damaged")
MARK = re.compile(r"\[[^][\n]*]|<!--.*?-->")
NOT_ABOUT_TEXT = re.compile(r"picture|image|macro|attached|defined names", re.IGNORECASE)
TOPICS = {
    Aspect.COLUMN: "column",
    Aspect.FORMAT: "format",
    Aspect.LIST: "numbering|list",
    Aspect.DELETION: "tracked|delet",
    Aspect.COMMENT: "comment|note",
    Aspect.FOOTNOTE: "footnote|endnote",
    Aspect.HEADER: "header|footer",
    Aspect.EQUATION: "equation|formula",
    Aspect.SPEAKER: "notes",
    Aspect.CHART: "chart",
    Aspect.DRAWING: "diagram|smartart|text box|shape",
    Aspect.HIDDEN: "hidden",
    Aspect.ATTACHMENT: "attach",
}
"""A warning excuses only a loss that it names."""


class Verdict(Enum):
    RIGHT = "Right"
    REFUSED = "Refused"
    WARNED = "Warned"
    MISREAD = "Silently misread"


def can_judge(facts: list[Fact]) -> bool:
    return bool(find_faults(facts, ""))


def judge(facts: list[Fact], reading: Reading) -> Verdict:
    if reading.text is None:
        return Verdict.REFUSED
    faults = find_faults(facts, reading.text)
    if not faults:
        return Verdict.RIGHT
    if all(is_told(aspect, reading) for aspect in faults):
        return Verdict.WARNED
    return Verdict.MISREAD


def find_faults(facts: list[Fact], text: str) -> dict[Aspect, list[str]]:
    result = Result(text)
    faults: dict[Aspect, list[str]] = {}
    for fact in dict.fromkeys(facts):
        for fault in fact.faults(result):
            faults.setdefault(fact.aspect, []).append(fault)
    return faults


def is_told(aspect: Aspect, reading: Reading) -> bool:
    if aspect is Aspect.TEXT:
        return any(LOSS.search(note) and not NOT_ABOUT_TEXT.search(note) for note in reading.notes)
    statements = reading.notes + MARK.findall(reading.text or "")
    return any(LOSS.search(said) and re.search(TOPICS[aspect], said, re.IGNORECASE) for said in statements)
