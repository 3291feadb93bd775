"""InfiAgent's arguments and data root, as Longhaul's options."""

from __future__ import annotations

import os
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from .._binary import StrPath, absolute
from .._store import Store
from ..options import Options
from .hooks import Hook, hook_options
from .tools_library import load_tools

# Longhaul retries, compresses and runs tools in its own way, so these lose nothing.
_NEEDLESS = {
    "auto_resume_attempts",
    "auto_resume_delay_sec",
    "direct_tools",
    "no_tool_retry_limit",
    "seed_builtin_resources",
    "tool_runtime_defaults_log_mode",
    "user_history_compress_threshold_tokens",
}
_UNSUPPORTED = {
    "include_trace",
    "model_profiles",
    "skills_dir",
    "system_add_path",
    "tool_runtime_defaults",
    "visible_skills",
}
_ALIASES = {
    "library_dir": "agent_library_dir",
    "agent_system": "default_agent_system",
    "agent_name": "default_agent_name",
}
_SERVER_KEYS = ("command", "args", "env", "cwd", "url", "headers", "timeout")


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The arguments of `infiagent(...)` that have an effect."""

    user_data_root: StrPath
    workspace: StrPath | None = None
    llm_config_path: StrPath | None = None
    llm_config: Mapping[str, Any] | None = field(default=None, repr=False)
    agent_library_dir: StrPath | None = None
    tools_dir: StrPath | None = None
    default_agent_system: str | None = None
    default_agent_name: str | None = None
    action_window_steps: int | None = None
    thinking_interval: int | None = None
    thinking_steps: int | None = None
    thinking_enabled: bool | None = None
    reasoning_mode: str | None = None
    user_history_recent_items: int | None = None
    max_turns: int | None = None
    fresh_enabled: bool | None = None
    fresh_interval_sec: int | None = None
    system_add_content: str | None = None
    auto_mode: bool = True
    mcp_servers: Sequence[Mapping[str, Any]] = field(default=(), repr=False)
    tool_hooks: Sequence[Hook] = ()
    context_hooks: Sequence[Hook] = ()

    @staticmethod
    def of(arguments: Mapping[str, Any]) -> Setup:
        root = arguments.get("user_data_root") or os.environ.get("MLA_USER_DATA_ROOT") or "~/mla_v3"
        return Setup(user_data_root=root).but({**arguments, "user_data_root": absolute(root)})

    def but(self, arguments: Mapping[str, Any]) -> Setup:
        given = {_ALIASES.get(name, name): value for name, value in arguments.items() if value is not None}
        for name in sorted(given.keys() & _UNSUPPORTED):
            if given[name]:
                warnings.warn(f"Longhaul has no counterpart of {name}, and ignores it.", stacklevel=3)
        given = {name: value for name, value in given.items() if name not in _NEEDLESS | _UNSUPPORTED}
        if unknown := given.keys() - {each.name for each in fields(self)}:
            raise TypeError(f"Unexpected keyword argument {min(unknown)!r}")
        return replace(self, **given)

    @property
    def root(self) -> Path:
        return absolute(self.user_data_root)

    @property
    def home(self) -> Path:
        return self.root / "longhaul"

    @property
    def env(self) -> dict[str, str]:
        return {"MLA_USER_DATA_ROOT": str(self.root)}

    @property
    def llm_config_file(self) -> Path:
        return absolute(self.llm_config_path or self.root / "config" / "llm_config.yaml")

    @property
    def app_config_file(self) -> Path:
        return self.root / "config" / "app_config.json"

    @property
    def library(self) -> Path:
        """`agent_library_dir` may name the folder, or the one above it."""
        folder = absolute(self.agent_library_dir or self.root)
        is_above = not self.agent_library_dir or (folder / "agent_library").is_dir()
        return folder / "agent_library" if is_above else folder

    @property
    def tools_library(self) -> Path:
        return absolute(self.tools_dir or self.root / "tools_library")

    def system_options(self) -> Options:
        """With no folder of that name in the library, the name is that of one of Longhaul's systems."""
        folder = self.library / (self.default_agent_system or "OpenCowork")
        if folder.is_dir():
            return {"system": folder, "agent": self.default_agent_name}
        agent = None if self.default_agent_name == "alpha_agent" else self.default_agent_name
        return {"system": self.default_agent_system, "agent": agent}

    def options(self) -> Options:
        """Reads the data root afresh."""
        return {
            "approve": "all" if self.auto_mode else "ask",
            "tools": load_tools(self.tools_library),
            "llm_config": self._models_file(),
            "app_config": self.app_config_file if self.app_config_file.exists() else None,
            "settings": self._settings(),
            **hook_options(self.tool_hooks, self.context_hooks),
        }

    def _models_file(self) -> Path | None:
        if self.llm_config:
            return Store(self.home).keep("llm_configs", self.llm_config, ".yaml")
        return self.llm_config_file if self.llm_config_path or self.llm_config_file.exists() else None

    def _settings(self) -> dict[str, Any]:
        windows = filter(None, [self.action_window_steps, self.thinking_interval, self.thinking_steps])
        mode = self.reasoning_mode or {True: "thinking", False: "react", None: None}[self.thinking_enabled]
        values = {
            "context.checkpoint_every": max(windows, default=None),
            "context.cadence": mode and ("react" if mode == "react" else "checkpoint"),
            "context.recent_runs": self.user_history_recent_items and min(self.user_history_recent_items, 255) or None,
            "budget.requests": self.max_turns,
            "reload_every": self.fresh_enabled and self.fresh_interval_sec or None,
        }
        settings: dict[str, Any] = {key: value for key, value in values.items() if value is not None}
        if self.fresh_enabled is False:
            settings["reload_every"] = None
        for server in self.mcp_servers:
            if server.get("enabled", True):
                settings[f"mcp_servers.{server['name']}"] = {
                    key: server[key] for key in _SERVER_KEYS if server.get(key)
                }
        return settings
