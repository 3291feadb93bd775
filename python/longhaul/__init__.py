"""Longhaul keeps LLM agents working for hours or days. docs/python.md is the guide to this package."""

from . import events
from .agents import Agent
from .blocking import Longhaul
from .client import AsyncLonghaul
from .compat import BaseTool, InfiAgent, InfiAgentRunError, build_llm_config_from_profiles, get_abs_path, infiagent
from .errors import LonghaulError, RunIncomplete, RunTimeout
from .events import Event, Question, Status, Usage
from .hooks import Block, Prompt, PromptMessage, ToolCall, ToolOutcome
from .options import Options
from .results import Result, RunInfo, Runtime, Snapshot, SystemInfo
from .streams import AsyncStream, Stream
from .tools import Tool, ToolContext, ToolError, tool

__all__ = [
    "Agent",
    "AsyncLonghaul",
    "AsyncStream",
    "BaseTool",
    "Block",
    "Event",
    "InfiAgent",
    "InfiAgentRunError",
    "Longhaul",
    "LonghaulError",
    "Options",
    "Prompt",
    "PromptMessage",
    "Question",
    "Result",
    "RunIncomplete",
    "RunInfo",
    "RunTimeout",
    "Runtime",
    "Snapshot",
    "Status",
    "Stream",
    "SystemInfo",
    "Tool",
    "ToolCall",
    "ToolContext",
    "ToolError",
    "ToolOutcome",
    "Usage",
    "build_llm_config_from_profiles",
    "events",
    "get_abs_path",
    "infiagent",
    "tool",
]
