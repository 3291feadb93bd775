"""What a workload needs to know of the program that it measures."""

from dataclasses import dataclass
from typing import Protocol

from .scratch import Command, Scratch
from .wire import Json, Request

WINDOW = 128_000
API_KEY = "scripted-provider-takes-any-key"


@dataclass(frozen=True)
class Step:
    """A tool call for the scripted model to make."""

    tool: str
    arguments: Json
    proof: bytes = b""
    """The next request holds this if the call worked."""
    after: bytes = b""
    """For a proof that earlier steps share: it counts only after the last place where this stands."""
    text: str = ""
    """What the model says beside the call."""

    def is_proven(self, request: Request) -> bool:
        start = request.body.rfind(self.after) if self.after else 0
        return start >= 0 and request.body.find(self.proof, start) >= 0


class Agent(Protocol):
    @property
    def name(self) -> str: ...

    def run(self, scratch: Scratch, url: str, task: str) -> Command:
        """Starts a conversation with the provider at `url`. It may write settings into the home."""

    def wants_summary(self, request: Request) -> bool: ...


class Reader(Agent, Protocol):
    def send(self, scratch: Scratch, url: str, text: str) -> Command:
        """Goes on with the finished conversation, in a new process."""

    def read(self, path: str, proof: bytes) -> Step: ...


class Commander(Agent, Protocol):
    def shell(self, command: str) -> Step:
        """A sandboxed command that must exit with 0."""


class Coder(Agent, Protocol):
    def read_lines(self, path: str, span: range | None) -> Step:
        """Lines are counted from 0. Without a span, it reads the whole file."""

    def edit(self, path: str, old: str, new: str) -> Step: ...

    def write(self, path: str, content: str) -> Step: ...

    def execute(self, command: str, proof: bytes) -> Step:
        """A command that may fail."""


def paging(span: range | None) -> Json:
    """The arguments with which Longhaul and pi both read part of a file."""
    return {"offset": span.start + 1, "limit": len(span)} if span else {}
