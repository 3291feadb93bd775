"""The events of a run, as classes for `isinstance` and `match`. docs/events.md explains their fields."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Literal

Status = Literal[
    "completed", "failed", "gave_up", "waiting", "paused", "budget_exhausted", "cancelled", "interrupted", "running"
]


@dataclass(frozen=True, kw_only=True)
class Usage:
    """Requests and tokens. `cost` is in US dollars, or None if a price is unknown."""

    requests: int = 0
    input_tokens: int = 0
    cached_tokens: int = 0
    cache_write_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None


@dataclass(frozen=True, kw_only=True)
class Event:
    """What all events have. One of a type that this version does not know is a plain `Event`."""

    type: str
    run: str
    time: str
    seq: int | None = None
    agent: str | None = None
    instance: str | None = None
    raw: Mapping[str, Any] = field(repr=False, compare=False)


@dataclass(frozen=True, kw_only=True)
class RunStarted(Event):
    workspace: str
    task: str
    system: str
    model: str


@dataclass(frozen=True, kw_only=True)
class AgentStarted(Event):
    kind: str | None = None
    parent: str | None = None
    task: str | None = None


@dataclass(frozen=True, kw_only=True)
class Message(Event):
    """`from_` is the JSON's `from`: the agent that wrote it, if another did."""

    role: Literal["user", "assistant", "agent", "runtime"]
    text: str
    from_: str | None = None
    model: str | None = None
    usage: Usage | None = None


@dataclass(frozen=True, kw_only=True)
class Delta(Event):
    """A piece of a reply in progress. When `attempt` changes, discard the earlier pieces."""

    attempt: str
    text: str
    reasoning: bool


@dataclass(frozen=True, kw_only=True)
class ToolStarted(Event):
    call: str
    tool: str
    arguments: Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class ToolFinished(Event):
    call: str
    tool: str
    ok: bool
    output: str
    arguments: Mapping[str, Any] | None = None
    clipped: bool = False
    todos: Sequence[Mapping[str, Any]] | None = None


@dataclass(frozen=True, kw_only=True)
class Checkpoint(Event):
    kind: str
    text: str
    usage: Usage | None = None


@dataclass(frozen=True, kw_only=True)
class Question(Event):
    """An approval, whose `text` is the diff or command; a pipeline's stage; or the agent's own question."""

    call: str
    kind: Literal["approval", "stage", "ask"]
    text: str
    tool: str | None = None
    needs: str | None = None
    aside: bool = False


@dataclass(frozen=True, kw_only=True)
class Answered(Event):
    call: str
    answer: Literal["yes", "no", "text"]
    text: str = ""
    to: int | None = None


@dataclass(frozen=True, kw_only=True)
class Note(Event):
    kind: str
    text: str


@dataclass(frozen=True, kw_only=True)
class TaskUpdate(Event):
    id: int | str
    status: str
    task: str
    owner: str | None = None
    after: Sequence[int | str] = ()
    board: bool = False


@dataclass(frozen=True, kw_only=True)
class Artifact(Event):
    id: int | str
    name: str
    bytes: int


@dataclass(frozen=True, kw_only=True)
class Notice(Event):
    text: str
    about: str | None = None
    rewound_to: int | None = None
    forked_from: str | None = None
    usage: Usage | None = None


@dataclass(frozen=True, kw_only=True)
class Error(Event):
    text: str


@dataclass(frozen=True, kw_only=True)
class AgentFinished(Event):
    status: Status
    result: str | None = None
    files: Sequence[str] = ()
    passed: bool | None = None


@dataclass(frozen=True, kw_only=True)
class RunFinished(Event):
    status: Status
    result: str
    usage: Usage
    elapsed_ms: int
    degraded: bool
    provider_failed: bool = False
    left_undone: Sequence[str] = ()


_CLASSES: dict[str, type[Event]] = {
    "run_started": RunStarted,
    "agent_started": AgentStarted,
    "message": Message,
    "delta": Delta,
    "tool_started": ToolStarted,
    "tool_finished": ToolFinished,
    "checkpoint": Checkpoint,
    "question": Question,
    "answered": Answered,
    "note": Note,
    "task_update": TaskUpdate,
    "artifact": Artifact,
    "notice": Notice,
    "error": Error,
    "agent_finished": AgentFinished,
    "run_finished": RunFinished,
}


def known_fields(cls: type[Any], raw: Mapping[str, Any]) -> dict[str, Any]:
    """The part of a JSON object that a dataclass has fields for, so that a newer binary can add others."""
    values = {}
    for each in fields(cls):
        # A key that is a keyword in Python, such as `from`, has a field with an underscore at its end.
        key = each.name.removesuffix("_")
        if key in raw:
            values[each.name] = raw[key]
    if values.get("usage") is not None:
        values["usage"] = Usage(**known_fields(Usage, values["usage"]))
    return values


def parse_event(raw: Mapping[str, Any]) -> Event:
    """Reads one line of `longhaul --json`, already decoded."""
    cls = _CLASSES.get(raw["type"], Event)
    return cls(**known_fields(cls, raw), raw=raw)
