"""InfiAgent's Python interface, on top of Longhaul, for scripts that were written for it."""

from .profiles import build_llm_config_from_profiles
from .sdk import InfiAgent, InfiAgentRunError, infiagent
from .tools_library import BaseTool, get_abs_path

__all__ = ["BaseTool", "InfiAgent", "InfiAgentRunError", "build_llm_config_from_profiles", "get_abs_path", "infiagent"]
