"""How a limit is tried."""

import os
import re
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..site import Site, expect, program

KB, MB = 1 << 10, 1 << 20
MEMORY_CAP = 1024 * MB
# Well within what file systems allow.
MAX_LINKS = 1000
# Attempts put this before what came with an error.
REFUSED = "[refused] "

# Tries something of the given size, and returns what Longhaul said.
Attempt = Callable[[Site, int], str]
# Makes the files for an attempt of the given size in a folder.
Files = Callable[[Path, int], object]


def cap_memory(site: Site, most: int = MEMORY_CAP) -> None:
    """Only the soft limit, so that a document's parser can set its own, whoever the user is."""
    site.wrapper = [program("prlimit", "util-linux"), f"--data={most}:"]


class Edge(NamedTuple):
    name: str
    limit: int
    # What Longhaul says past the limit, and not at it.
    words: str
    attempt: Attempt
    # Set where an attempt at the edge itself would need a real service, or minutes.
    only_past: bool = False
    # From the limit to the size past it. It is negative for a least size.
    step: int = 1
    is_slow: bool = False
    memory: int = MEMORY_CAP

    def check(self, site: Site) -> None:
        cap_memory(site, self.memory)
        past = self.limit + self.step
        for size in [past] if self.only_past else [self.limit, past]:
            site.clear()
            said = self.attempt(site, size)
            expect((self.words in said) == (size == past), f"at {size:,}: {said[-400:]!r}")
            expect(size == past or REFUSED not in said, f"refused at {size:,}: {said[-400:]!r}")


def counted(attempt: Attempt, pattern: str) -> Attempt:
    """For a limit that cuts without a word. Says `kept N.` if fewer matches of `pattern` come than were asked for."""

    def count(site: Site, size: int) -> str:
        said = attempt(site, size)
        found = len(re.findall(pattern, said))
        return marked(f"{said[:300]} kept {found}.", True) if found != size else said

    return count


def timed(attempt: Attempt, seconds: float, slack: float) -> Attempt:
    """Expects the attempt to take `seconds`, and up to `slack` more."""

    def measure(site: Site, size: int) -> str:
        began = time.monotonic()
        said = attempt(site, size)
        taken = time.monotonic() - began
        expect(seconds <= taken <= seconds + slack, f"it took {taken:.1f} s, not {seconds}: {said[-400:]!r}")
        return said

    return measure


def marked(said: str, is_refusal: bool) -> str:
    return REFUSED + said if is_refusal else said


def tokens(count: int) -> str:
    return "word" * count


def names(count: int) -> list[str]:
    return [f"n{number}" for number in range(count)]


def no_files(folder: Path, size: int) -> None:
    pass


def empty_files(folder: Path, count: int) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for name in names(count):
        (folder / name).touch()


def empty_entries(folder: Path, count: int) -> None:
    """Most are hard links, which take far less work to make and to remove than files do."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [f"{folder}/{name}" for name in names(count)]
    for start in range(0, count, MAX_LINKS):
        Path(paths[start]).touch()
        for path in paths[start + 1 : start + MAX_LINKS]:
            os.link(paths[start], path)


def text_file(folder: Path, size: int) -> None:
    line = b"x" * 63 + b"\n"
    (folder / "file.txt").write_bytes((line * (size // len(line) + 1))[:size])


def sparse_file(path: Path, size: int) -> None:
    with path.open("wb") as file:
        file.truncate(size)
