"""Plays a session with one agent's tools, and notes the edits whose lines had left its prompt."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import assert_never

from ..agent import Coder, Step
from ..course import Course
from ..results import Broken
from .actions import TEST_LOG, Action, Edit, Read, Search, Session, Test, Write, around, joined
from .text import is_distinct

MARGIN_LINES = 25
"""Read again on each side of an unseen edit."""
MAX_FRUITLESS_READS = 3


class Player:
    def __init__(self, session: Session, agent: Coder, course: Course, workspace: Path) -> None:
        """Fills the workspace."""
        self.edits = self.unseen_edits = 0
        self.further_reads = 0
        """Those that followed a read which had not brought all its lines into the prompt."""
        self._agent, self._course, self._workspace = agent, course, workspace
        self._files = {path: list(lines) for path, lines in session.files.items()}
        """What the workspace should hold."""
        for path, lines in self._files.items():
            self._put(path, lines)

    def play(self, remark: str, action: Action) -> Iterator[Step]:
        """The calls for one step of the session. Each must be drawn while the course answers a request."""
        for step in self._calls(action):
            yield replace(step, text=remark)
            remark = ""

    def check_files(self) -> None:
        for path in self._files:
            self._check_file(path)

    def _calls(self, action: Action) -> Iterator[Step]:
        match action:
            case Read(path, span):
                yield from self._read(path, span)
            case Edit():
                yield from self._edit(action)
            case Write(path, lines):
                self._files[path] = list(lines)
                yield self._agent.write(path, joined(lines))
                self._check_file(path)
            case Search(command, first_match):
                yield self._agent.execute(command, first_match.encode())
            case Test(command, log):
                self._put(TEST_LOG, log)
                yield self._agent.execute(command, log[-1].encode())
            case _:
                assert_never(action)

    def _read(self, path: str, span: range | None) -> Iterator[Step]:
        """Reads on until each line has been in a request. It need not be in the result, if it was in view already."""
        yield self._agent.read_lines(path, span)
        rest = span or range(len(self._files[path]))
        fruitless = 0
        while missing := self._out_of_view(path, rest):
            fruitless = fruitless + 1 if missing[0] == rest.start else 0
            if fruitless == MAX_FRUITLESS_READS:
                raise Broken(f"{self._agent.name} does not show line {rest.start + 1} of {path}.")
            rest = range(missing[0], rest.stop)
            self.further_reads += 1
            yield self._agent.read_lines(path, rest)

    def _edit(self, edit: Edit) -> Iterator[Step]:
        lines = self._files[edit.path]
        self.edits += 1
        # A session edits only lines that it has read or written, so any that are missing were shown earlier.
        if self._out_of_view(edit.path, edit.span):
            self.unseen_edits += 1
            yield from self._read(edit.path, around(edit.span, MARGIN_LINES, len(lines)))
        old = lines[edit.span.start : edit.span.stop]
        lines[edit.span.start : edit.span.stop] = edit.lines
        yield self._agent.edit(edit.path, joined(old), joined(edit.lines))
        self._check_file(edit.path)

    def _out_of_view(self, path: str, span: range) -> list[int]:
        """The lines that are nowhere in the request that is being answered."""
        lines = self._files[path]
        body = self._course.request.body
        return [at for at in span if is_distinct(lines[at]) and lines[at].strip().encode() not in body]

    def _check_file(self, path: str) -> None:
        file = self._workspace / path
        if not file.is_file() or file.read_text() != joined(self._files[path]):
            last_message = self._course.request.last_message()
            raise Broken(f"{self._agent.name} did not leave {path} as the edits should have: {last_message}")

    def _put(self, path: str, lines: list[str]) -> None:
        file = self._workspace / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(joined(lines))
