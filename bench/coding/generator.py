"""Makes a repository and a coding session from a seed. bench/README.md states these distributions in words."""

import itertools
import math
import random
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from .actions import TEST_LOG, TEST_SCRIPT, Action, Edit, Files, Read, Search, Session, Test, Write, around
from .text import NOUNS, Writer, calls, is_distinct


@dataclass(frozen=True)
class Size:
    """A log-normal distribution of whole numbers, cut off at both ends."""

    median: int
    sigma: float
    least: int
    most: int

    def draw(self, chance: random.Random) -> int:
        size = round(chance.lognormvariate(math.log(self.median), self.sigma))
        return min(max(size, self.least), self.most)


FILE_LINES = Size(150, 0.8, 20, 1200)
NEW_FILE_LINES = Size(60, 0.6, 10, 200)
TASK_MOVES = Size(35, 0.6, 8, 120)
READ_LINES = Size(60, 0.6, 10, 300)
REMOVED_LINES = Size(5, 0.9, 1, 60)
ADDED_LINES = Size(7, 0.9, 0, 80)
LOG_LINES = Size(10, 1.2, 1, 300)
REMARK_WORDS = Size(20, 0.9, 3, 300)

STEPS_A_FOLDER = 40
FILES_A_FOLDER = 16
MAX_TASK_FILES = 4
MAX_WHOLE_READ_LINES = 400
MAX_MATCHES = 20

EXPLORING_SHARE = 0.2
SAME_FOLDER_SHARE = 0.3
WHOLE_READ_SHARE = 0.6
RETURN_SHARE = 0.75
FAILING_SHARE = 0.35
REMARK_SHARE = 0.6
RETURN_EXPONENT = 1.5
"""The k-th latest place is returned to with a weight of k to the minus this."""
DRIFT_LINES = 12
"""The standard deviation of a return's distance from the place."""

Move = Callable[[], Iterator[Action]]


@dataclass
class Place:
    path: str
    line: int


def generate(seed: int, steps: int) -> Session:
    chance = random.Random(seed)
    writer = Writer(chance)
    folders = chance.sample(NOUNS, min(max(steps // STEPS_A_FOLDER, 1), len(NOUNS)))
    sources: Files = {}
    for folder in folders:
        for name in chance.sample(NOUNS, FILES_A_FOLDER):
            sources[f"src/{folder}/{name}.c"] = writer.source(FILE_LINES.draw(chance))

    session = Session(sources | {TEST_SCRIPT: [f"cat {TEST_LOG}", f"! grep -q FAILED {TEST_LOG}"]}, [])
    for action in itertools.islice(_Programmer(chance, writer, sources, folders).work(), steps):
        remark = writer.remark(REMARK_WORDS.draw(chance)) if chance.random() < REMARK_SHARE else ""
        session.steps.append((remark, action))
    return session


class _Programmer:
    """Works through tasks without end. It knows nothing of any agent's prompt."""

    def __init__(self, chance: random.Random, writer: Writer, sources: Files, folders: list[str]) -> None:
        self._chance, self._writer, self._folders = chance, writer, folders
        self._files = {path: list(lines) for path, lines in sources.items()}
        self._folder = folders[0]
        self._task_files: list[str] = []
        self._opened: set[str] = set()
        self._known: set[str] = set()
        """The lines that it has read or written."""
        self._places: list[Place] = []
        """Where it has worked, the latest last."""

    def work(self) -> Iterator[Action]:
        exploring: dict[Move, int] = {self._search: 35, self._glance: 45, self._study: 20}
        changing: dict[Move, int] = {
            self._edit: 42,
            self._test: 22,
            self._search: 16,
            self._study: 12,
            self._glance: 6,
            self._create: 2,
        }
        while True:
            if self._chance.random() >= SAME_FOLDER_SHARE:
                self._folder = self._chance.choice(self._folders)
            self._task_files = self._chance.sample(self._neighbours(), self._chance.randint(1, MAX_TASK_FILES))
            yield from self._look(self._new_place())
            length = TASK_MOVES.draw(self._chance)
            for done in range(length):
                moves = exploring if done < length * EXPLORING_SHARE else changing
                [move] = self._chance.choices(list(moves), list(moves.values()))
                yield from move()

    def _glance(self) -> Iterator[Action]:
        """Reads a file for the first time, and takes no note of the place."""
        unopened = [path for path in self._files if path not in self._opened and path not in self._task_files]
        if unopened:
            yield self._read(self._anywhere_in(self._chance.choice(unopened)))

    def _study(self) -> Iterator[Action]:
        yield from self._look(self._next_place())

    def _look(self, place: Place) -> Iterator[Action]:
        self._places.append(place)
        yield self._read(place)

    def _edit(self) -> Iterator[Action]:
        place = self._next_place()
        lines = self._files[place.path]
        span = range(place.line, min(place.line + REMOVED_LINES.draw(self._chance), len(lines)))
        old = lines[span.start : span.stop]
        if any(is_distinct(line) and line not in self._known for line in old):
            yield self._read(place, len(span))

        # The first line stays, as the anchor that a model would quote, so no file runs out of distinct lines.
        added = max(ADDED_LINES.draw(self._chance), 1 if len(old) == 1 else 0)
        new = [old[0], *self._writer.statements(added)]
        lines[span.start : span.stop] = new
        self._known.update(new)
        for earlier in self._places:
            if earlier.path == place.path and earlier.line >= span.stop:
                earlier.line += len(new) - len(old)
        self._places.append(place)
        yield Edit(place.path, span, new)

    def _create(self) -> Iterator[Action]:
        path = f"src/{self._folder}/{self._chance.choice(NOUNS)}_{len(self._files)}.c"
        lines = self._writer.source(NEW_FILE_LINES.draw(self._chance))
        self._files[path] = list(lines)
        self._opened.add(path)
        self._known.update(lines)
        self._task_files.append(path)
        self._places.append(self._anywhere_in(path))
        yield Write(path, lines)

    def _search(self) -> Iterator[Action]:
        """Looks for the uses of a function that the task's files call."""
        names = [name for line in self._files[self._chance.choice(self._task_files)] for name in calls(line)]
        if not names:
            return
        name = self._chance.choice(names)
        folder = self._chance.choice((self._folder, "*"))
        paths = sorted(self._files if folder == "*" else self._neighbours())
        matches = (f"{path}:{at}:" for path in paths for at, line in enumerate(self._files[path], 1) if name in line)
        yield Search(f"grep -n {name} src/{folder}/*.c | head -n {MAX_MATCHES}", next(matches))

    def _test(self) -> Iterator[Action]:
        log = self._writer.test_log(LOG_LINES.draw(self._chance), passes=self._chance.random() >= FAILING_SHARE)
        yield Test(f"sh {TEST_SCRIPT} {self._folder}", log)

    def _read(self, place: Place, count: int = 1) -> Read:
        """A read that takes in `count` lines from `place`. Only a file's first can be of all of it."""
        lines = self._files[place.path]
        may_be_whole = place.path not in self._opened and len(lines) <= MAX_WHOLE_READ_LINES
        self._opened.add(place.path)
        if may_be_whole and self._chance.random() < WHOLE_READ_SHARE:
            self._known.update(lines)
            return Read(place.path, None)
        span = around(range(place.line, place.line + count), READ_LINES.draw(self._chance) // 2, len(lines))
        self._known.update(lines[span.start : span.stop])
        return Read(place.path, span)

    def _next_place(self) -> Place:
        if self._chance.random() >= RETURN_SHARE:
            return self._new_place()
        weights = [age**-RETURN_EXPONENT for age in range(len(self._places), 0, -1)]
        [place] = self._chance.choices(self._places, weights)
        return self._near(place.path, round(self._chance.gauss(place.line, DRIFT_LINES)))

    def _new_place(self) -> Place:
        return self._anywhere_in(self._chance.choice(self._task_files))

    def _anywhere_in(self, path: str) -> Place:
        return self._near(path, self._chance.randrange(len(self._files[path])))

    def _near(self, path: str, line: int) -> Place:
        """The nearest distinct line, since an edit that starts with one matches only once."""
        distinct = (at for at, text in enumerate(self._files[path]) if is_distinct(text))
        return Place(path, min(distinct, key=lambda at: abs(at - line)))

    def _neighbours(self) -> list[str]:
        return [path for path in self._files if path.startswith(f"src/{self._folder}/")]
