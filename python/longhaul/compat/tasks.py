"""InfiAgent names a task by its folder. Its run is the newest one with that folder as the workspace."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .._binary import StrPath, absolute
from .._store import Store, write_whole
from ..client import AsyncLonghaul
from ..events import Event, Message
from ..options import Options
from ..results import Result, RunInfo, Snapshot, is_final
from .setup import Setup


class Task:
    def __init__(self, setup: Setup, task_id: StrPath) -> None:
        if not str(task_id).strip():
            raise ValueError("task_id is the path of the task's folder, and cannot be empty.")
        self.folder = absolute(task_id)
        self.setup = setup
        self.client = AsyncLonghaul(data_root=setup.home, env=setup.env, workspace=self.folder)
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
        options: Options = {**self.setup.options(), "on_event": on_event}
        current = await self.snapshot()
        if current and force_new:
            await self.client.cancel(current)
            current = None
        said = instructions(current, unfinished_only=True)
        is_repeat = text is not None and any(each == text or each.endswith(f"\n\n{text}") for each in said)
        if text is not None or current is None:
            options.update(self.setup.system_options())
        if self.setup.system_add_content:
            self.folder.mkdir(parents=True, exist_ok=True)
            (self.folder / "system-add.md").write_text(self.setup.system_add_content, encoding="utf-8")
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

    async def reset(self, preserve_history: bool) -> None:
        runs = await self.client.list_runs(workspace=self.folder)
        for run in runs[:1] if preserve_history else runs:
            if await self.client.reset_task(run, preserve_history=preserve_history) is None:
                self._note(abandoned=run.run)
        self._note(kept=[])

    def kept_messages(self) -> list[str]:
        """Those that were added while the task was stopped, for when it continues."""
        return list(self._notes().get("kept", []))

    def keep(self, message: str) -> None:
        self._note(kept=[*self.kept_messages(), message])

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
