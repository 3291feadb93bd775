"""Scripted models that find their place in the prompt, so that a reply depends on nothing but its request."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ..wire import Call, Json, Reply

# A tool and its arguments.
Action = tuple[str, Json]
# The calls of one reply. A step without any is the part's answer.
Step = list[Action]

# In a call's arguments, these stand for a line that no other call writes, and for the part's name.
EFFECT = "$EFFECT"
PART = "$PART"

EFFECT_LINE = re.compile(r"effect:([\w-]+)")
TAG = re.compile(r"\[(\w+)#(\d+)(\+?)\]")


class Place(NamedTuple):
    """Names one reply: a step of a part, or the checkpoint that is written before that step."""

    play: str
    part: str
    step: int
    is_checkpoint: bool = False

    @property
    def tag(self) -> str:
        """What the reply's text starts with."""
        return f"[{self.part}#{self.step}{'+' if self.is_checkpoint else ''}]"

    def __str__(self) -> str:
        return f"{self.play} {self.tag}"


@dataclass(frozen=True)
class Play:
    """A system, what each of its agents does, and the result that this must come to.

    A part goes by its agent's name. Agents that share a name are told apart by `part:NAME` in their tasks.
    """

    name: str
    system: Json
    parts: dict[str, list[Step]]
    result: str
    settings: dict[str, str] = field(default_factory=dict)
    needs_git: bool = False

    @property
    def task(self) -> str:
        return f"play:{self.name}"

    def places(self) -> Iterator[Place]:
        """Every step. Checkpoints are left to Longhaul."""
        return (Place(self.name, part, step) for part, steps in self.parts.items() for step in range(len(steps)))

    def calls_at(self, place: Place) -> list[Call]:
        steps = self.parts.get(place.part, [])
        if place.is_checkpoint or place.step >= len(steps):
            return []
        calls = []
        for index, (tool, arguments) in enumerate(steps[place.step]):
            name = f"{place.part}-{place.step}-{index}"
            text = json.dumps(arguments).replace(EFFECT, f"effect:{name}").replace(PART, place.part)
            calls.append(Call(name, tool, json.loads(text)))
        return calls

    def calls(self) -> list[Call]:
        return [call for place in self.places() for call in self.calls_at(place)]

    def locate(self, agent: str, purpose: str, prompt: str) -> Place:
        """A request asks for the step after the last of its part's tags."""
        part = agent if agent in self.parts else _part_in_task(prompt)
        reached = [int(step) + (not plus) for name, step, plus in TAG.findall(prompt) if name == part]
        return Place(self.name, part, max(reached, default=0), purpose == "checkpoint")

    def reply(self, place: Place, prompt: str) -> Reply:
        """Text names every part that the prompt shows as done, so a report that is lost alters the result."""
        if calls := self.calls_at(place):
            return Reply(place.tag, calls)
        done = set(re.findall(r"done\((\w+)\)", prompt)) | (set() if place.is_checkpoint else {place.part})
        return Reply(" ".join([place.tag, *(f"done({name})" for name in sorted(done))]))


def _part_in_task(prompt: str) -> str:
    task = prompt.rpartition("[Your task")[2]
    named = re.search(r"part:(\w+)", task)
    return (named[1] if named else "unknown") + ("_again" if "An earlier attempt failed" in task else "")


def play_named_in(text: str) -> str:
    """The play that a prompt or a run's task belongs to."""
    named = re.search(r"play:(\w+)", text)
    return named[1] if named else ""


def place_of(play: str, reply_text: str) -> Place | None:
    tag = TAG.match(reply_text)
    return Place(play, tag[1], int(tag[2]), bool(tag[3])) if tag else None
