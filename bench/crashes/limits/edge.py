"""How a limit is tried."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ..site import Site, expect, program

KB, MB = 1 << 10, 1 << 20
MEMORY_CAP = 1024 * MB
# Attempts put this before what came with an error.
REFUSED = "[refused] "

# Tries something of the given size, and returns what Longhaul said.
Attempt = Callable[[Site, int], str]
# Makes the files for an attempt of the given size in a folder.
Files = Callable[[Path, int], object]


class Edge(NamedTuple):
    name: str
    most: int
    # What Longhaul says of `most + 1`, and not of `most`.
    words: str
    attempt: Attempt
    # Set where an attempt at the edge itself would need a real service, or minutes.
    only_past: bool = False

    def check(self, site: Site) -> None:
        site.wrapper = [program("prlimit", "util-linux"), f"--data={MEMORY_CAP}"]
        for size in [self.most + 1] if self.only_past else [self.most, self.most + 1]:
            site.clear()
            said = self.attempt(site, size)
            is_past = size > self.most
            expect((self.words in said) == is_past, f"at {size:,}: {said[-400:]!r}")
            expect(is_past or REFUSED not in said, f"refused at {size:,}: {said[-400:]!r}")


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


def text_file(folder: Path, size: int) -> None:
    line = b"x" * 63 + b"\n"
    (folder / "file.txt").write_bytes((line * (size // len(line) + 1))[:size])


def sparse_file(path: Path, size: int) -> None:
    with path.open("wb") as file:
        file.truncate(size)
