"""Gathers a run's Python tools and agents, and writes the agents down as a system."""

from __future__ import annotations

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ._binary import Binary, absolute
from ._settings import spell
from ._store import Store
from .agents import Agent
from .errors import LonghaulError
from .options import Options
from .tools import Tool


class Team:
    def __init__(self, options: Options) -> None:
        self.tools: dict[str, Tool[..., Any]] = {}
        self._agents: dict[str, Agent] = {}
        self._definitions: dict[str, dict[str, Any]] = {}
        self._models: dict[str, Any] = {}
        self._system = _name_or_path(options.get("system"))
        self._main = options.get("agent")
        if isinstance(self._main, Agent):
            self._add(self._main)
        self._given_to_main = [self._add(each) for each in options.get("tools") or ()]

    def model_settings(self) -> list[str]:
        return [spell(f"models.{name}", model) for name, model in self._models.items()]

    async def system_settings(self, binary: Binary, workspace: Path) -> list[str]:
        if not self._agents:
            # An agent that was chosen for another system must not stay with the run.
            chosen = [spell("system", self._system)] if self._system else []
            return [*chosen, spell("agent", self._main)] if chosen or self._main else []
        if isinstance(self._main, Agent):
            main, system = self._main.name, dict[str, Any](name=self._main.name, agents={})
        else:
            system = await binary.json("-C", workspace, "systems", "show", *filter(None, [self._system]))
            if system.pop("topology", None) and not self._main:
                raise LonghaulError("A system with a topology has no main agent to call others. Name one in agent=.")
            main = self._main or system.get("entry") or next(iter(system["agents"]))
        if taken := system["agents"].keys() & self._definitions.keys():
            raise LonghaulError(f"The system already has an agent named {min(taken)}.")
        agents = {**system["agents"], **self._definitions}
        if main not in agents:
            raise LonghaulError(f"The system has no agent named {main}.")
        tools = dict.fromkeys([*agents[main].get("tools", []), *self._given_to_main])
        agents[main] = {**agents[main], "tools": list(tools)}
        file = Store(await binary.data_root()).keep("systems", {**system, "agents": agents, "entry": main}, ".yaml")
        return [spell("system", file), spell("agent", None)]

    def _add(self, member: Agent | Callable[..., Any]) -> str:
        if isinstance(member, Agent):
            return self._add_agent(member)
        if not callable(member):
            raise TypeError(f"{member!r} is neither a function nor an Agent. Built-in tools go in allowed_tools.")
        tool = member if isinstance(member, Tool) else Tool(member)
        if self.tools.setdefault(tool.name, tool).function != tool.function:
            raise ValueError(f"Two different tools are named {tool.name}.")
        return tool.name

    def _add_agent(self, agent: Agent) -> str:
        if agent.name in self._agents:
            if self._agents[agent.name] is not agent:
                raise ValueError(f"Two different agents are named {agent.name}.")
            return agent.name
        self._agents[agent.name] = agent
        definition = {
            "description": agent.description or agent.instructions.strip().partition("\n")[0],
            "prompt": agent.instructions,
            "tools": [each if isinstance(each, str) else self._add(each) for each in agent.tools],
            "model": self._model_name(agent),
            "judge": agent.judge and self._add(agent.judge),
            "skills": list(agent.skills),
            "limits": dict(agent.limits or {}),
        }
        self._definitions[agent.name] = {key: value for key, value in definition.items() if value}
        return agent.name

    def _model_name(self, agent: Agent) -> str | None:
        """A system's file is stored, so it may hold no key; nor may it name a local model or a script."""
        model = agent.model
        if model is None or (isinstance(model, str) and not model.startswith(("local:", "script:"))):
            return model
        name = f"{agent.name}-model"
        self._models[name] = {"id": model} if isinstance(model, str) else model
        return name


def _name_or_path(system: str | os.PathLike[str] | None) -> str | None:
    """A path is taken from Python's current folder, as other paths are, and not from the workspace."""
    if system is None or (isinstance(system, str) and Path(system).name == system and not Path(system).suffix):
        return system
    return str(absolute(system))
