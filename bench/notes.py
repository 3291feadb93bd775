"""The text that agents read: 2,000 bytes for each step, the same in every benchmark and different in every step."""

import random
import re
from pathlib import Path

SIZE = 2000
MARK = b"note#"
"""Opens each note, followed by its step in seven digits."""
FILES = 2000
"""A longer chain writes over its oldest files, so that the workspace stays small while the text stays new."""

_WORD, _LINE = 8, 80
_LETTERS = bytes(ord("a") + byte % 26 for byte in range(256))
_HEADING = re.compile(re.escape(MARK) + rb"(\d{7})")


def filler(seed: int, size: int = SIZE) -> bytes:
    """Lines of random seven-letter words. Hardly one repeats, which is the worst case for a search index."""
    text = bytearray(random.Random(seed).randbytes(size).translate(_LETTERS))
    text[_WORD - 1 :: _WORD] = b" " * (size // _WORD)
    text[_LINE - 1 :: _LINE] = b"\n" * (size // _LINE)
    return bytes(text)


def heading(step: int) -> bytes:
    return b"%s%07d" % (MARK, step)


def text(step: int) -> bytes:
    opening = heading(step) + b" "
    return opening + filler(step)[len(opening) :]


def path(step: int) -> str:
    return f"notes/{step % FILES}.txt"


def write(workspace: Path, step: int) -> str:
    """Puts the step's note in place, and returns its path."""
    file = workspace / path(step)
    file.parent.mkdir(exist_ok=True)
    # Truncating a file makes ext4 write it out at once, which would compete with the agent's own writes.
    with file.open("r+b" if file.exists() else "wb") as note:
        note.write(text(step))
    return path(step)


def latest(body: bytes) -> int:
    """The step of the last note in a request, or 0."""
    found = _HEADING.match(body, max(body.rfind(MARK), 0))
    return int(found[1]) if found else 0
