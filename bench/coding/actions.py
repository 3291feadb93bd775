"""What a coding session is made of, in no agent's terms. Lines are counted from 0, and have no line breaks."""

from dataclasses import dataclass

Files = dict[str, list[str]]
TEST_SCRIPT = "test.sh"
TEST_LOG = "build/test.log"
"""The script prints this, and fails if a test in it did."""


@dataclass(frozen=True)
class Read:
    path: str
    span: range | None
    """The whole file if there is none."""


@dataclass(frozen=True)
class Edit:
    path: str
    span: range
    lines: list[str]
    """These take the place of the span."""


@dataclass(frozen=True)
class Write:
    path: str
    lines: list[str]


@dataclass(frozen=True)
class Search:
    command: str
    first_match: str


@dataclass(frozen=True)
class Test:
    command: str
    log: list[str]


Action = Read | Edit | Write | Search | Test


@dataclass(frozen=True)
class Session:
    files: Files
    """As they are before the first step."""
    steps: list[tuple[str, Action]]
    """What the model says, and what it does."""


def around(span: range, margin: int, length: int) -> range:
    """`span` and `margin` lines on each side, within a file of `length` lines."""
    return range(max(span.start - margin, 0), min(span.stop + margin, length))


def joined(lines: list[str]) -> str:
    return "".join(f"{line}\n" for line in lines)
