"""InfiAgent's arguments and data root, as Longhaul's options."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from .._binary import StrPath, absolute
from .._store import Store
from ..options import Options
from .chain import chained
from .fixed_arguments import fixed_for, fixed_options
from .hooks import Hook, hook_options
from .profiles import build_llm_config_from_profiles
from .servers import Server, server_settings
from .skills import root_with_skills, visibility_options
from .tools_library import load_tools

# Longhaul retries, compresses and runs tools in its own way, so these lose nothing.
_NEEDLESS = {
    "auto_resume_attempts",
    "auto_resume_delay_sec",
    "direct_tools",
    "no_tool_retry_limit",
    "seed_builtin_resources",
    "user_history_compress_threshold_tokens",
}
# Each group says one thing in several ways, so a method's argument replaces all of the constructor's in its group.
_GROUPS = (
    {"llm_config_path", "llm_config", "model_profiles"},
    {"action_window_steps", "thinking_interval", "thinking_steps"},
    {"reasoning_mode", "thinking_enabled"},
    {"system_add_path", "system_add_content"},
)
_RIVALS = (
    ("llm_config_path", "llm_config"),
    ("llm_config_path", "model_profiles"),
    ("system_add_path", "system_add_content"),
)
_ALIASES = {
    "library_dir": "agent_library_dir",
    "agent_system": "default_agent_system",
    "agent_name": "default_agent_name",
}
_OUR_SYSTEMS = {"OpenCowork": "cowork", "Researcher": "researcher", "Default": "researcher"}


@dataclass(frozen=True, kw_only=True)
class Setup:
    """The arguments of `infiagent(...)` that have an effect."""

    user_data_root: StrPath
    workspace: StrPath | None = None
    llm_config_path: StrPath | None = None
    llm_config: Mapping[str, Any] | None = field(default=None, repr=False)
    model_profiles: Mapping[str, Any] | None = field(default=None, repr=False)
    agent_library_dir: StrPath | None = None
    skills_dir: StrPath | None = None
    visible_skills: Sequence[str] | None = None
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
    system_add_path: StrPath | None = None
    system_add_content: str | None = None
    auto_mode: bool = True
    mcp_servers: Sequence[Server] = field(default=(), repr=False)
    tool_runtime_defaults: Mapping[str, Any] | None = field(default=None, repr=False)
    tool_runtime_defaults_log_mode: str = "fingerprint"
    tool_hooks: Sequence[Hook] = ()
    context_hooks: Sequence[Hook] = ()

    def __post_init__(self) -> None:
        for one, other in _RIVALS:
            if getattr(self, one) and getattr(self, other) is not None:
                raise ValueError(f"Give {one} or {other}, but not both.")
        if isinstance(self.visible_skills, str):
            raise TypeError("visible_skills takes a list, not a string.")
        if self.model_profiles is not None and "models" not in build_llm_config_from_profiles(self.model_profiles):
            raise ValueError("model_profiles needs a `model` under `unified`, or with `mode: split`, under `main`.")

    @staticmethod
    def of(arguments: Mapping[str, Any]) -> Setup:
        root = arguments.get("user_data_root")
        if not root and (library := arguments.get("agent_library_dir") or arguments.get("library_dir")):
            root = absolute(library).parent if absolute(library).name == "agent_library" else library
        root = absolute(root or os.environ.get("MLA_USER_DATA_ROOT") or "~/mla_v3")
        setup = Setup(user_data_root=root, skills_dir=os.environ.get("MLA_SKILLS_LIBRARY_DIR"))
        return setup.but({**arguments, "user_data_root": root})

    def but(self, arguments: Mapping[str, Any]) -> Setup:
        given = {_ALIASES.get(name, name): value for name, value in arguments.items() if value is not None}
        given = {name: value for name, value in given.items() if name not in _NEEDLESS}
        if unknown := given.keys() - {each.name for each in fields(self)}:
            raise TypeError(f"Unexpected keyword argument {min(unknown)!r}")
        # The program may change its current folder later.
        given |= {name: absolute(value) for name, value in given.items() if value and name.endswith(("_dir", "_path"))}
        replaced: dict[str, Any] = {name: None for group in _GROUPS if group & given.keys() for name in group}
        return replace(self, **(replaced | given))

    @property
    def root(self) -> Path:
        return absolute(self.user_data_root)

    @property
    def home(self) -> Path:
        return self.root / "longhaul"

    @property
    def env(self) -> dict[str, str]:
        root = root_with_skills(self.home, self.skills_library) if self.skills_dir else self.root
        return {"MLA_USER_DATA_ROOT": str(root)}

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

    @property
    def skills_library(self) -> Path:
        return absolute(self.skills_dir or self.root / "skills_library")

    @property
    def system_name(self) -> str:
        """`Researcher` was once called `Default`, and a library may still have that name."""
        name = self.default_agent_system or "OpenCowork"
        is_older = name == "Researcher" and not self.has_library(name) and self.has_library("Default")
        return "Default" if is_older else name

    def their_name(self, system: str) -> str:
        """A run's system, by the name that the script knows it by."""
        return self.system_name if _OUR_SYSTEMS.get(self.system_name) == system else system

    def has_library(self, name: str) -> bool:
        return (self.library / name).is_dir()

    def system_options(self) -> Options:
        """With no folder of that name in the library, the name is that of one of Longhaul's systems."""
        if self.has_library(self.system_name):
            return {"system": self.library / self.system_name, "agent": self.default_agent_name}
        agent = None if self.default_agent_name == "alpha_agent" else self.default_agent_name
        system = self.default_agent_system
        return {"system": system and _OUR_SYSTEMS.get(system, system), "agent": agent}

    def options(self, system_name: str) -> Options:
        """For a turn of that system. Reads the data root afresh."""
        fixed = fixed_for(self.their_name(system_name), self.tool_runtime_defaults or {})
        return chained(
            {
                "approve": "all" if self.auto_mode else "ask",
                "llm_config": self._models_file(),
                "app_config": self.app_config_file if self.app_config_file.exists() else None,
                "settings": self._settings(),
            },
            visibility_options(self._visible_skills()),
            fixed_options(load_tools(self.tools_library), fixed, self.tool_runtime_defaults_log_mode),
            hook_options(self.tool_hooks, self.context_hooks),
        )

    def _visible_skills(self) -> Sequence[str] | None:
        if self.visible_skills is not None:
            return self.visible_skills
        try:
            listed = json.loads(self.app_config_file.read_bytes())["runtime"]["visible_skills"]
        except (OSError, ValueError, LookupError, TypeError):
            # If the file is broken, the binary says how.
            return None
        return listed if isinstance(listed, list) else None

    def _models_file(self) -> Path | None:
        if inline := build_llm_config_from_profiles(self.model_profiles) if self.model_profiles else self.llm_config:
            return Store(self.home).keep("llm_configs", inline, ".yaml")
        return self.llm_config_file if self.llm_config_path or self.llm_config_file.exists() else None

    def _settings(self) -> dict[str, Any]:
        windows = filter(None, [self.action_window_steps, self.thinking_interval, self.thinking_steps])
        mode = (self.reasoning_mode or "").strip().lower()
        mode = mode or {True: "thinking", False: "react", None: ""}[self.thinking_enabled]
        values = {
            "context.checkpoint_every": max(windows, default=None),
            "context.cadence": ("react" if mode == "react" else "checkpoint") if mode else None,
            "context.recent_runs": self.user_history_recent_items and min(self.user_history_recent_items, 255) or None,
            "budget.requests": self.max_turns,
            "reload_every": self.fresh_enabled and self.fresh_interval_sec or None,
        }
        settings: dict[str, Any] = {key: value for key, value in values.items() if value is not None}
        if self.fresh_enabled is False:
            settings["reload_every"] = None
        return settings | server_settings(self.mcp_servers)
