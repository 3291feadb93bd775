"""A run's events, sorted into InfiAgent's terms: rounds of instructions, and the agents that worked in each."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field

from ..events import AgentFinished, AgentStarted, Checkpoint, Event, Message, RunFinished, ToolFinished, ToolStarted
from ..results import is_final


@dataclass
class Action:
    step: int
    said: str
    start: ToolStarted | None
    end: ToolFinished


@dataclass
class Work:
    """What one agent did about one task. `in_view` counts the actions since its last checkpoint."""

    id: str
    name: str
    task: str
    parent: Work | None
    started: str
    updated: str
    steps: int = 0
    said: str = ""
    actions: list[Action] = field(default_factory=list)
    in_view: int = 0
    pending: dict[str, ToolStarted] = field(default_factory=dict)
    note: Checkpoint | None = None
    output: str | None = None

    @property
    def level(self) -> int:
        return self.parent.level + 1 if self.parent else 0

    def add(self, event: Event) -> None:
        self.updated = event.time
        match event:
            case Message(role="assistant"):
                self.steps, self.said = self.steps + 1, event.text
            case ToolStarted():
                self.pending[event.call] = event
            case ToolFinished():
                self.actions.append(Action(self.steps, self.said, self.pending.pop(event.call, None), event))
                self.in_view += 1
            case Checkpoint():
                self.note = event if event.text else self.note
                self.in_view = self.in_view if event.kind == "plan" else 0
            case AgentFinished() if event.instance:
                self.output = event.result or ""


@dataclass
class Round:
    """One turn. Its agents are keyed by `instance`, which is None for the top."""

    instructions: list[Message] = field(default_factory=list)
    agents: dict[str | None, Work] = field(default_factory=dict)
    ended: str | None = None


def rounds_of(events: Iterable[Event]) -> list[Round]:
    """The last is the unfinished one, and is empty if there is none."""
    rounds = [Round()]
    for event in events:
        current = rounds[-1]
        if isinstance(event, Message) and event.role == "user" and event.instance is None:
            current.instructions.append(event)
        elif isinstance(event, RunFinished) and is_final(event.status):
            if top := current.agents.get(None):
                top.output, top.updated = event.result, event.time
            current.ended = event.time
            rounds.append(Round())
        elif isinstance(event, AgentStarted) and event.instance not in current.agents:
            name = event.agent or ""
            parent = current.agents.get(event.parent) if event.instance else None
            work = Work(f"{name}_{event.seq}", name, event.task or "", parent, event.time, event.time)
            current.agents[event.instance] = work
        elif event.agent and event.instance in current.agents:
            current.agents[event.instance].add(event)
    for each in rounds:
        if top := each.agents.get(None):
            top.task = each.instructions[0].text if each.instructions else top.task
    return rounds
