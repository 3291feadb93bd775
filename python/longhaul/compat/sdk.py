"""The object that `infiagent(...)` returns. Its methods answer with dicts, and report failure in `status`."""

from __future__ import annotations

import functools
from collections.abc import Callable, Coroutine, Mapping
from typing import Any, Concatenate, ParamSpec

from .._binary import Binary, StrPath
from .._threads import block_on, call
from ..client import AsyncLonghaul
from ..errors import LonghaulError
from ..events import Checkpoint, Delta, Event, RunFinished
from ..results import is_final
from .setup import Setup
from .system_add import read_additions
from .tasks import Task, instructions
from .worker import launch

P = ParamSpec("P")
Report = dict[str, Any]

_BUSY = "The task is already running. Use add_message to tell it something."


class InfiAgentRunError(LonghaulError, RuntimeError):
    """Raised by `run(raise_on_error=True)`. `result` is what it would have returned."""

    def __init__(self, result: Report) -> None:
        super().__init__(result["error"])
        self.result = result
        self.task_id = result["task_id"]
        self.events = result.get("events", [])
        self.trace = result.get("trace")


def _blocking(
    method: Callable[Concatenate[InfiAgent, P], Coroutine[Any, Any, Report]],
) -> Callable[Concatenate[InfiAgent, P], Report]:
    @functools.wraps(method)
    def blocking(self: InfiAgent, /, *args: P.args, **kwargs: P.kwargs) -> Report:
        return block_on(method(self, *args, **kwargs))

    return blocking


class InfiAgent:
    """Takes InfiAgent's keyword arguments. Runs are kept in the folder `longhaul` of `user_data_root`."""

    def __init__(self, **arguments: Any) -> None:
        self._setup = Setup.of(arguments)

    async def run_async(
        self,
        /,
        user_input: str,
        *,
        task_id: StrPath | None = None,
        force_new: bool = False,
        collect_events: bool = False,
        on_event: Callable[[dict[str, Any]], object] | None = None,
        include_trace: bool = False,
        stream_llm_tokens: bool = False,
        raise_on_error: bool = False,
        **overrides: Any,
    ) -> Report:
        """Works on the task in the folder `task_id`. The same input resumes an unfinished turn."""
        task = self._task(task_id, overrides)
        events: list[dict[str, Any]] = []

        async def observe(event: Event) -> None:
            if stream_llm_tokens or not isinstance(event, Delta):
                record = {"event_type": event.type, "payload": dict(event.raw)}
                if collect_events:
                    events.append(record)
                if on_event:
                    await call(on_event, record)

        try:
            if await _is_running(task):
                report = task.report("busy", _BUSY)
            else:
                result = await task.work(user_input, force_new, observe)
                status = "success" if result.ok else "error"
                report = task.report(status, result.text, run=result.run, run_status=result.status)
        except LonghaulError as error:
            report = task.report("error", str(error))
        report["error_information"] = report["error"]
        if collect_events:
            report["events"] = events
        if include_trace:
            report["trace"] = await task.trace()
        if raise_on_error and report["status"] != "success":
            raise InfiAgentRunError(report)
        return report

    async def fresh_async(self, *, task_id: StrPath, reason: str = "") -> Report:
        """Has a running task read its settings again, or resumes a stopped one in the background."""
        task = self._task(task_id)
        current = await task.current()
        if current and current.running:
            return task.report("success", f"The task is {await task.client.fresh(current)}.")
        if task.kept_messages() or (current and not is_final(current.status)):
            return await _launched(task, None)
        return task.report("success", "The task has finished.") if current else task.report("error", "No such task.")

    async def add_message_async(
        self,
        message: str,
        *,
        task_id: StrPath,
        source: str = "agent",
        resume_if_needed: bool = False,
        agent_system: str | None = None,
    ) -> Report:
        """A running task reads the message before its next step, and a stopped one when it continues."""
        task = self._task(task_id, {"agent_system": agent_system})
        if not message.strip():
            return task.report("error", "The message is empty.")
        current = await task.current()
        if current and current.running:
            await task.client.add_message(message, run=current, **task.setup.options(current.system))
            return task.report("success", "The task has the message.", running=True, resumed=False)
        if not resume_if_needed:
            task.keep(message)
            return task.report("success", "The message is kept for the task.", running=False, resumed=False)
        if agent_system:
            report = await _launched(task, message)
        else:
            task.keep(message)
            report = await _launched(task, None)
        return {**report, "running": False, "resumed": report["status"] == "success"}

    async def start_background_task_async(
        self,
        /,
        *,
        task_id: StrPath,
        user_input: str,
        force_new: bool = False,
        config: Mapping[str, Any] | None = None,
        **overrides: Any,
    ) -> Report:
        """Like `run`, in a process that outlives this one."""
        overrides = {**(config or {}), **{name: value for name, value in overrides.items() if value is not None}}
        force_new = bool(overrides.pop("force_new", False)) or force_new
        task = self._task(task_id, overrides)
        # A wrong path is raised here, as by `run`, and not in the worker's log.
        read_additions(task.setup.system_add_path, task.setup.system_add_content)
        return task.report("error", _BUSY) if await _is_running(task) else await _launched(task, user_input, force_new)

    async def task_snapshot_async(self, *, task_id: StrPath) -> Report:
        """Where the task stands, without disturbing it."""
        task = self._task(task_id)
        snapshot = await task.snapshot()
        events = snapshot.events if snapshot else ()
        said = [*instructions(snapshot), *task.kept_messages()]
        endings = [event for event in events if isinstance(event, RunFinished) and is_final(event.status)]
        notes = [event for event in events if isinstance(event, Checkpoint) and event.text]
        return {
            "status": "success",
            "task_id": str(task.folder),
            "run": snapshot and snapshot.run,
            "run_status": snapshot and snapshot.status,
            "running": bool(snapshot and snapshot.running),
            **task.state_files(snapshot),
            "runtime": {"agent_system": snapshot.system} if snapshot else {},
            "instruction_count": len(said),
            "latest_instruction": {"instruction": said[-1]} if said else None,
            "history_count": len(endings),
            "last_updated": snapshot.updated if snapshot else "",
            "latest_thinking": notes[-1].text if notes else "",
            "latest_thinking_at": notes[-1].time if notes else "",
            "last_final_output": endings[-1].result if endings else "",
            "last_final_output_at": endings[-1].time if endings else "",
        }

    async def task_trace_async(
        self, *, task_id: StrPath, include_render_history: bool = False, include_system_prompt: bool = False
    ) -> Report:
        """The calls that each agent has made, with their results."""
        return await self._task(task_id).trace(include_render_history, include_system_prompt)

    async def task_share_context_path_async(self, *, task_id: StrPath) -> Report:
        """Writes the task's state, as it is now, to two files in InfiAgent's format, and returns their paths."""
        task = self._task(task_id)
        return {"status": "success", "task_id": str(task.folder), **task.state_files(await task.snapshot())}

    async def reset_task_async(
        self,
        *,
        task_id: StrPath,
        preserve_history: bool = True,
        kill_background_processes: bool = True,
        reason: str = "",
    ) -> Report:
        """Stops the task with its commands, and abandons its unfinished turn. Its files stay."""
        task = self._task(task_id)
        await task.reset(preserve_history)
        return task.report("success", "The task is reset.", preserve_history=preserve_history)

    async def pause_task_async(
        self,
        *,
        task_id: StrPath,
        reason: str = "",
        preserve_history: bool = True,
        kill_background_processes: bool = True,
    ) -> Report:
        """Stops the task with its commands. `fresh` continues it, unless its history is not preserved."""
        task = self._task(task_id)
        if not preserve_history:
            await task.reset(preserve_history=False)
        elif current := await task.current():
            await task.client.cancel(current)
        return task.report("success", "The task is stopped.")

    async def list_task_ids_async(self, *, only_running: bool = False) -> Report:
        """The folders that have been worked in."""
        runs = await AsyncLonghaul(data_root=self._setup.home).list_runs()
        running = {run.workspace for run in runs if run.running}
        tasks = [
            {"task_id": str(folder), "task_name": folder.name, "running": folder in running}
            for folder in dict.fromkeys(run.workspace for run in runs)
        ]
        return {"status": "success", "tasks": [task for task in tasks if task["running"] or not only_running]}

    async def describe_runtime_async(self) -> Report:
        """The folders and defaults in use."""
        setup = self._setup
        return {
            "status": "success",
            "user_data_root": str(setup.root),
            "config_dir": str(setup.app_config_file.parent),
            "llm_config_path": str(setup.llm_config_file),
            "app_config_path": str(setup.app_config_file),
            "agent_library_dir": str(setup.library),
            "tools_dir": str(setup.tools_library),
            "skills_dir": str(setup.skills_library),
            "conversations_dir": str(setup.home / "python" / "conversations"),
            "logs_dir": str(setup.home / "python" / "logs"),
            "runtime_dir": str(setup.home),
            "default_agent_system": setup.default_agent_system or "OpenCowork",
            "default_agent_name": setup.default_agent_name or "alpha_agent",
            "direct_tools": True,
            "seed_builtin_resources": False,
            "max_turns": setup.max_turns,
        }

    async def list_agent_systems_async(self) -> Report:
        """The libraries in `agent_library`, under both of the keys that InfiAgent's versions use."""
        binary = Binary(None, self._setup.home, self._setup.env)
        systems = []
        for folder in sorted({file.parent for file in self._setup.library.glob("*/level_*.yaml")}):
            try:
                agents, problem = list((await binary.json("systems", "show", folder))["agents"]), None
            except LonghaulError as error:
                agents, problem = [], str(error)
            has = {f"has_{name}": (folder / f"{name}.yaml").exists() for name in ("general_prompts", "level_0_tools")}
            systems.append({"name": folder.name, "path": str(folder), "agent_names": agents, "problem": problem, **has})
        return {"status": "success", "systems": systems, "agent_systems": systems}

    run = _blocking(run_async)
    fresh = _blocking(fresh_async)
    add_message = _blocking(add_message_async)
    start_background_task = _blocking(start_background_task_async)
    task_snapshot = _blocking(task_snapshot_async)
    task_trace = _blocking(task_trace_async)
    task_share_context_path = _blocking(task_share_context_path_async)
    reset_task = _blocking(reset_task_async)
    pause_task = _blocking(pause_task_async)
    list_task_ids = _blocking(list_task_ids_async)
    describe_runtime = _blocking(describe_runtime_async)
    list_agent_systems = _blocking(list_agent_systems_async)

    def _task(self, task_id: StrPath | None, overrides: Mapping[str, Any] | None = None) -> Task:
        setup = self._setup.but(overrides or {})
        return Task(setup, task_id or setup.workspace or "")


def infiagent(**arguments: Any) -> InfiAgent:
    """Stands in for the function of this name in InfiAgent's package."""
    return InfiAgent(**arguments)


async def _is_running(task: Task) -> bool:
    current = await task.current()
    return bool(current and current.running)


async def _launched(task: Task, text: str | None, force_new: bool = False) -> Report:
    try:
        return task.report("success", "The task runs in the background.", **await launch(task, text, force_new))
    except LonghaulError as error:
        return task.report("error", str(error))
