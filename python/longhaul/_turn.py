"""One turn of a run, from starting a `longhaul acp` process to seeing it exit.

Each turn has a process to itself, so nothing outlives the turn, and one turn's trouble cannot reach another.
"""

from __future__ import annotations

import asyncio
import contextlib
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from ._binary import Binary, absolute
from ._callbacks import Callbacks
from ._connection import Connection
from ._descriptions import describe
from ._json import Json
from ._runs import Runs
from ._schema import output_shape
from ._settings import settings_of, spell
from ._store import Store
from ._team import Team
from .errors import LonghaulError, RunTimeout
from .events import Event, parse_event
from .options import Options
from .results import Result

_CANCEL_ATTEMPTS = 40
_CANCEL_INTERVAL_SECONDS = 0.25
_CALLBACK_GRACE_SECONDS = 1
_RUNNING: Json = {"status": "running", "result": ""}
_CANCELLED: Json = {"status": "cancelled", "result": "Cancelled."}


@dataclass(frozen=True, kw_only=True)
class Request:
    """What a turn is to do. With neither `text` nor `answer`, it resumes."""

    options: Options
    text: str | None = None
    answer: Json | None = None
    run: str | None = None
    memory_from: str | None = None
    output: Any = None
    # A run that continues keeps its system, and its output schema, unless the caller chooses anew.
    sets_system: bool = True
    sets_output: bool = False
    in_background: bool = False


class Turn:
    def __init__(self, binary: Binary, request: Request, listener: Callable[[Event], None] | None = None) -> None:
        self.run = request.run
        self.request = request
        self.under_way = asyncio.Event()
        self._binary = binary
        self._runs = Runs(binary)
        self._listener = listener
        self._team = Team(request.options)
        self._output = output_shape(request.output)
        self._callbacks = Callbacks(request.options, self._team.tools, self._output)
        self.is_detached = request.in_background and not (
            self._callbacks.need_this_process or request.options.get("timeout") is not None
        )
        self._events: asyncio.Queue[Event] = asyncio.Queue()
        self._stop: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._failure: Exception | None = None
        self._prompt: asyncio.Future[Json] | None = None

    def stop(self) -> None:
        """Has `drive` return: it cancels the run, or lets go of a detached one that is under way."""
        if not self._stop.done():
            self._stop.set_result(None)

    async def drive(self) -> Result[Any]:
        timeout = self.request.options.get("timeout")
        connection = Connection(self._binary, self._on_request, self._on_notification)
        announcer = asyncio.create_task(self._announce())
        conversation = asyncio.create_task(self._converse(connection))
        try:
            outcomes: list[asyncio.Future[Any]] = [conversation, self._stop]
            done, _ = await asyncio.wait(outcomes, timeout=timeout, return_when="FIRST_COMPLETED")
            ending = conversation.result() if conversation.done() else None
        finally:
            # A turn that is cut short waits little for a callback, which may itself be waiting for the cancel.
            is_cut_short = conversation.cancel() or conversation.cancelled()
            try:
                cancelled = await self._leave(connection)
                await self._finish_announcing(_CALLBACK_GRACE_SECONDS if is_cut_short else None)
            finally:
                announcer.cancel()
        if self._failure:
            raise self._failure
        result = await self._runs.result(self.run or "", ending or cancelled, self.request.output)
        if timeout is not None and not done and result.status == "cancelled":
            raise RunTimeout(result, timeout)
        return result

    async def _converse(self, connection: Connection) -> Json:
        request = self.request
        await connection.request("initialize", {"protocolVersion": 1, "clientCapabilities": {}})
        await self._open_session(connection)
        prompt = [] if request.text is None else [{"type": "text", "text": request.text}]
        meta = {"_meta": {"longhaul": {"answer": request.answer}}} if request.answer else {}
        self._prompt = connection.request("session/prompt", {"sessionId": self.run, "prompt": prompt, **meta})
        if ending := _ending(await asyncio.shield(self._prompt)):
            return ending
        # Another process drives the run, and has been left the message.
        assert self.run
        return _RUNNING if request.in_background else await self._runs.ending(self.run)

    async def _open_session(self, connection: Connection) -> None:
        request, options = self.request, self.request.options
        workspace = absolute(options.get("workspace") or ".")
        earlier = request.memory_from if request.run is None else request.run
        if earlier is not None:
            info = await self._runs.find(earlier)
            workspace = info.workspace
            self.run = await self._runs.fork(info.run) if request.memory_from else info.run
        else:
            workspace.mkdir(parents=True, exist_ok=True)
        settings = [*settings_of(options), *self._team.model_settings()]

        async def complete(text: str) -> str:
            params = {"cwd": str(workspace), "settings": settings, "text": text, **_infiagent_files(options)}
            return str((await connection.request("_longhaul/complete", params))["text"])

        tools = [
            {
                "name": tool.name,
                "parameters": tool.parameters,
                "description": await describe(tool, self._binary, complete),
                "only_reads": tool.only_reads,
                "needs_approval": tool.needs_approval,
            }
            for tool in self._team.tools.values()
        ]
        system = await self._team.system_settings(self._binary, workspace) if request.sets_system else []
        extension = {
            "settings": [*await self._output_settings(), *system, *settings],
            "tools": tools,
            "hooks": self._callbacks.hooks,
            "drop_hooks": bool(options.get("drop_hooks")),
            "events": True,
            "detached": self.is_detached,
            **_infiagent_files(options),
        }
        params = {"cwd": str(workspace), "mcpServers": [], "_meta": {"longhaul": extension}}
        if self.run:
            await connection.request("session/load", {**params, "sessionId": self.run})
        else:
            self.run = (await connection.request("session/new", params))["sessionId"]

    async def _output_settings(self) -> list[str]:
        if self._output:
            store = Store(await self._binary.data_root())
            return [spell("output_schema", store.keep("schemas", self._output.schema, ".json"))]
        return [spell("output_schema", None)] if self.request.sets_output else []

    async def _leave(self, connection: Connection) -> Json:
        """Cancels the prompt if it is still in progress, ends the process, and returns how the prompt ended."""
        prompt = self._prompt
        if prompt and not prompt.done() and self.is_detached and self.under_way.is_set():
            connection.hang_up()
            return _RUNNING
        try:
            # Repeated, since a cancel that overtakes the start of its prompt finds nothing to cancel.
            for _ in range(_CANCEL_ATTEMPTS):
                if prompt is None or prompt.done():
                    break
                connection.notify("session/cancel", {"sessionId": self.run})
                await asyncio.wait([prompt], timeout=_CANCEL_INTERVAL_SECONDS)
            is_answered = prompt and prompt.done() and not prompt.exception()
            return (_ending(prompt.result()) if prompt and is_answered else None) or _CANCELLED
        finally:
            await connection.close()

    def _on_notification(self, method: str, params: Json) -> None:
        if method != "_longhaul/event":
            return
        event = parse_event(params["event"])
        self._events.put_nowait(event)
        if self._listener:
            self._listener(event)
        self.under_way.set()
        if self.is_detached:
            self.stop()

    async def _on_request(self, method: str, params: Json) -> Json:
        if method == "_longhaul/tool":
            return await self._callbacks.run_tool(params)
        if method == "_longhaul/hook":
            return await self._callbacks.run_hook(params)
        if method != "_longhaul/question":
            raise LonghaulError(f"This version of the SDK does not know {method}.")
        # Whoever is asked should first have been shown what led to the question.
        await self._events.join()
        try:
            return await self._callbacks.answer(params)
        except Exception as error:
            self._fail(error)
            return {"text": None}

    async def _announce(self) -> None:
        while True:
            event = await self._events.get()
            try:
                if not self._failure:
                    await self._callbacks.announce(event)
            except Exception as error:
                self._fail(error)
            finally:
                self._events.task_done()

    async def _finish_announcing(self, patience: float | None) -> None:
        with contextlib.suppress(asyncio.TimeoutError):
            await asyncio.wait_for(self._events.join(), patience)

    def _fail(self, error: Exception) -> None:
        self._failure = self._failure or error
        self.stop()


def _infiagent_files(options: Options) -> Json:
    files = {"llm_config": options.get("llm_config"), "app_config": options.get("app_config")}
    return {name: str(absolute(file)) for name, file in files.items() if file}


def _ending(response: Json) -> Json | None:
    ending: Json | None = response["_meta"]["longhaul"]["ending"]
    return ending
