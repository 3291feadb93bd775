"""InfiAgent names a task by its folder. Its run is the newest one with that folder as the workspace."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .._binary import Binary, StrPath, absolute
from .._store import Store, write_whole
from ..client import AsyncLonghaul
from ..errors import LonghaulError
from ..events import Event, Message
from ..options import Options
from ..results import Result, RunInfo, Snapshot, is_final
from .chain import chained
from .history import rounds_of
from .setup import Setup
from .shared_context import write_state
from .skills import warn_of_unused
from .system_add import addition_options, place_additions, read_additions
from .traces import agent_trace


class Task:
    def __init__(self, setup: Setup, task_id: StrPath) -> None:
        if not str(task_id).strip():
            raise ValueError("task_id is the path of the task's folder, and cannot be empty.")
        self.folder = absolute(task_id)
        self.setup = setup
        self.client = AsyncLonghaul(data_root=setup.home, env=setup.env, workspace=self.folder)
        self._binary = Binary(None, setup.home, setup.env)
        self._notes_file = Store(setup.home).path("tasks", str(self.folder), ".json")

    def report(self, status: str, output: str, **more: Any) -> dict[str, Any]:
        """The keys that every answer about a task has."""
        error = "" if status == "success" else output
        return {"status": status, "task_id": str(self.folder), "output": output, "error": error, **more}

    async def current(self) -> RunInfo | None:
        runs = await self.client.list_runs(workspace=self.folder)
        return runs[0] if runs and runs[0].run != self._notes().get("abandoned") else None

    async def snapshot(self) -> Snapshot | None:
        current = await self.current()
        return await self.client.task_snapshot(current) if current else None

    async def work(self, text: str | None, force_new: bool, on_event: Callable[[Event], Any] | None) -> Result[Any]:
        """Without a text, or with the one that the unfinished turn was given, it resumes."""
        setup = self.setup
        additions = read_additions(setup.system_add_path, setup.system_add_content)
        current = await self.snapshot()
        if current and force_new:
            await self.client.cancel(current)
            current = None
        said = instructions(current, unfinished_only=True)
        is_repeat = text is not None and any(each == text or each.endswith(f"\n\n{text}") for each in said)
        system = current.system if current and text is None else setup.system_name
        options: Options = chained(
            {} if setup.has_library(system) else addition_options(additions, setup.their_name(system)),
            setup.options(system),
            setup.system_options() if text is not None or current is None else {},
            {"on_event": on_event, "drop_hooks": self._may_drop_hooks(is_new=current is None)},
        )
        self.folder.mkdir(parents=True, exist_ok=True)
        place_additions(additions, self.folder)
        if setup.skills_dir:
            await warn_of_unused(self._binary, self.folder, setup.skills_library)
        kept = self.kept_messages()
        message = "\n\n".join([*kept, *([] if is_repeat or text is None else [text])])
        if current and not message:
            return await self.client.resume(current, **options)
        async with self.client.stream(message, run=current, **options) as stream:
            async for _ in stream:
                # The kept messages are dropped only now that the run holds them.
                if kept:
                    self._note(kept=self.kept_messages()[len(kept) :])
                    kept = []
            return await stream.result()

    def _may_drop_hooks(self, is_new: bool) -> bool:
        """Additions and `visible_skills` are hooks too, but guard nothing, and may differ from turn to turn."""
        setup = self.setup
        is_guarded = bool(setup.tool_hooks or setup.context_hooks or setup.tool_runtime_defaults)
        if is_new or is_guarded:
            self._note(unguarded=not is_guarded)
        return bool(self._notes().get("unguarded"))

    async def reset(self, preserve_history: bool) -> None:
        runs = await self.client.list_runs(workspace=self.folder)
        for run in runs[:1] if preserve_history else runs:
            if await self.client.reset_task(run, preserve_history=preserve_history) is None:
                self._note(abandoned=run.run)
        self._note(kept=[])
        self.state_files(await self.snapshot())

    def state_files(self, snapshot: Snapshot | None) -> dict[str, str]:
        return write_state(self.setup.home, self.folder, snapshot)

    async def trace(self, with_view: bool = False, with_prompts: bool = False) -> dict[str, Any]:
        snapshot = await self.snapshot()
        rounds = rounds_of(snapshot.events if snapshot else ())
        traces = [agent_trace(work, with_view) for each in rounds for work in each.agents.values()]
        if snapshot and with_prompts:
            prompts = await self._prompts(snapshot.system)
            traces = [{**each, "system_prompt": prompts.get(each["agent_name"], "")} for each in traces]
        return {
            "status": "success",
            "task_id": str(self.folder),
            **self.state_files(snapshot),
            "agent_trace_count": len(traces),
            "agent_traces": traces,
            "llm_debug_path": "",
        }

    def kept_messages(self) -> list[str]:
        """Those that were added while the task was stopped, for when it continues."""
        return list(self._notes().get("kept", []))

    def keep(self, message: str) -> None:
        self._note(kept=[*self.kept_messages(), message])

    async def _prompts(self, system: str) -> dict[str, str]:
        """Each agent's own, as the system's files have it now. There are none if the system has gone."""
        source = self.setup.library / system if self.setup.has_library(system) else system
        try:
            agents = (await self._binary.json("-C", self.folder, "systems", "show", source))["agents"]
        except LonghaulError:
            return {}
        return {name: agent.get("prompt", "") for name, agent in agents.items()}

    def _notes(self) -> dict[str, Any]:
        return dict(json.loads(self._notes_file.read_bytes())) if self._notes_file.exists() else {}

    def _note(self, **changes: Any) -> None:
        write_whole(self._notes_file, json.dumps({**self._notes(), **changes}))


def instructions(snapshot: Snapshot | None, unfinished_only: bool = False) -> list[str]:
    """What the user has said."""
    said: list[str] = []
    for event in snapshot.events if snapshot else ():
        if isinstance(event, Message) and event.role == "user" and event.instance is None:
            said.append(event.text)
        elif unfinished_only and event.type == "run_finished" and is_final(event.raw["status"]):
            said.clear()
    return said
