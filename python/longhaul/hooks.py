"""What hooks are given, and how they refuse."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import Any


class Block(Exception):
    """Raised by a hook to stop a call, withhold its result, or pause before a request. The message is the reason."""


@dataclass(frozen=True, kw_only=True)
class ToolCall:
    """For `before_tool`, which may return other arguments."""

    run: str
    agent: str
    workspace: Path
    tool: str
    arguments: dict[str, Any]


@dataclass(frozen=True, kw_only=True)
class ToolOutcome(ToolCall):
    """For `after_tool`, which may return another output."""

    ok: bool
    output: str


@dataclass
class PromptMessage:
    role: str
    text: str


@dataclass(frozen=True, kw_only=True)
class Prompt:
    """For `on_prompt`, which may change the `text` of any message, for this one request."""

    run: str
    agent: str
    workspace: Path
    purpose: str
    messages: tuple[PromptMessage, ...]
