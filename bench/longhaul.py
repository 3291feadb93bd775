"""Longhaul's command line, with default settings but for the spending limit."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from .agent import API_KEY, Step, paging
from .scratch import Command, Scratch
from .wire import MODEL, Request


@dataclass(frozen=True)
class Longhaul:
    binary: Path
    env: Mapping[str, str] = field(default_factory=dict)
    name: str = "Longhaul"
    settings: Sequence[str] = ()
    """Each is `KEY=VALUE`."""

    def command(self, scratch: Scratch, url: str, *arguments: str) -> Command:
        model = {"OPENAI_BASE_URL": url, "OPENAI_API_KEY": API_KEY, "OPENAI_MODEL": MODEL}
        return Command(
            [self.binary, *arguments], {"LONGHAUL_HOME": str(scratch.home / "longhaul"), **model, **self.env}
        )

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        # The scripted provider has no price, so the default limit would pause a chain after some 15,000 steps.
        settings = [f"--set={setting}" for setting in ("budget.cost=unlimited", *self.settings)]
        return self.command(scratch, url, "run", "--json", "--approve", "all", *settings, task)

    def send(self, scratch: Scratch, url: str, text: str) -> Command:
        return self.command(scratch, url, "send", "--json", text)

    def complete_index(self, scratch: Scratch, url: str) -> None:
        """Indexing runs behind the journal, and a search makes it catch up."""
        scratch.output(self.command(scratch, url, "search", "note"))

    def wants_summary(self, request: Request) -> bool:
        return request.purpose != "act"

    def read(self, path: str, proof: bytes) -> Step:
        return Step("read_file", {"paths": [path]}, proof)

    def read_lines(self, path: str, span: range | None) -> Step:
        return Step("read_file", {"paths": [path], **paging(span)})

    def edit(self, path: str, old: str, new: str) -> Step:
        return Step("edit_file", {"path": path, "edits": [{"old": old, "new": new}]})

    def write(self, path: str, content: str) -> Step:
        return Step("write_file", {"path": path, "content": content})

    def execute(self, command: str, proof: bytes) -> Step:
        return Step("shell", {"command": command}, proof)

    def shell(self, command: str) -> Step:
        return Step("shell", {"command": command}, b"exit 0", after=command.encode())

    def recall(self, query: str, proof: bytes = b"") -> Step:
        return Step("recall", {"query": query}, proof)
