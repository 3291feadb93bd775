"""InfiAgent's Python interface, on top of Longhaul, for scripts that were written for it."""

from .sdk import InfiAgent, InfiAgentRunError, infiagent
from .tools_library import BaseTool, get_abs_path

__all__ = ["BaseTool", "InfiAgent", "InfiAgentRunError", "get_abs_path", "infiagent"]
