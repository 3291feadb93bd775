"""Agents defined in Python."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

Model = str | Mapping[str, Any]
"""A model's id or name, or the keys of docs/settings.md, such as `id`, `base_url` and `api_key`."""


@dataclass(frozen=True, eq=False)
class Agent:
    """Give it as `agent=` to talk to it, or among `tools` to have it called like a tool.

    Attributes:
        instructions: Its system prompt.
        description: What the agents that can call it are told. By default, the first line of `instructions`.
        tools: Functions, other agents, and the names of built-in tools and groups. It has no others.
        model: By default the run's.
        judge: An agent that must pass its result.
        skills: The skills that it may load, or `["*"]`.
        limits: `requests`, `tokens` and `cost` for one task, and `reviews` by its judge.
    """

    name: str
    instructions: str = ""
    _: KW_ONLY
    description: str | None = None
    tools: Sequence[str | Agent | Callable[..., Any]] = ()
    model: Model | None = field(default=None, repr=False)
    judge: Agent | None = None
    skills: Sequence[str] = ()
    limits: Mapping[str, float] | None = None
