"""The asynchronous client, which the blocking one wraps."""

from __future__ import annotations

import asyncio
import logging
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from ._binary import Binary, StrPath, absolute
from ._callbacks import spell_answer
from ._runs import Runs
from ._team import Team
from ._turn import Request, Turn
from .errors import LonghaulError
from .events import Event, Question, known_fields
from .options import Options, checked, merged
from .results import Result, RunInfo, RunRef, Runtime, Snapshot, SystemInfo, is_final, run_id
from .streams import AsyncStream

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")

_log = logging.getLogger("longhaul")


class AsyncLonghaul:
    """Runs agents. Any number of turns can be in progress at once, on one event loop.

    Args:
        data_root: Where runs and settings are kept. By default the home that the `longhaul` command uses.
        binary: The `longhaul` program. By default the one installed with this package.
        env: More environment variables for it.
        options: The defaults for every turn; see `Options`.
    """

    def __init__(
        self,
        *,
        data_root: StrPath | None = None,
        binary: StrPath | None = None,
        env: Mapping[str, str] | None = None,
        **options: Unpack[Options],
    ) -> None:
        self._binary = Binary(binary, data_root, env)
        self._runs = Runs(self._binary)
        self._workspace = absolute(options.get("workspace") or ".")
        self._options = merged(checked(options), {"workspace": self._workspace})
        self._turns: dict[Turn, asyncio.Task[Result[Any]]] = {}
        # What each unfinished turn was started with, so that `resume` and `answer` need not be told again.
        self._unfinished: dict[str, Request] = {}
        self._is_closed = False

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def close(self) -> None:
        """Cancels the turns that this client drives, and refuses new ones. Detached runs go on."""
        self._is_closed = True
        await self._stop(list(self._turns))

    @overload
    async def run(
        self,
        task: str,
        *,
        output: type[T],
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> Result[T]: ...
    @overload
    async def run(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> Result[str]: ...
    async def run(
        self,
        task: str,
        *,
        output: Any = None,
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> Result[Any]:
        """Works on a task until the turn ends or stops.

        Args:
            output: A type that the answer must fit, such as a Pydantic model. `Result.output` is then of that type.
            run: Continues this run's conversation, instead of starting one.
            memory_from: Starts a new run that knows all that this one knew.
        """
        return await self._finish(self._message(task, output, run, memory_from, options))

    @overload
    def stream(
        self,
        task: str,
        *,
        output: type[T],
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> AsyncStream[T]: ...
    @overload
    def stream(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> AsyncStream[str]: ...
    def stream(
        self,
        task: str,
        *,
        output: Any = None,
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> AsyncStream[Any]:
        """Like `run`, but yields the turn's events."""
        return AsyncStream(partial(self._start, self._message(task, output, run, memory_from, options)))

    @overload
    async def resume(self, run: RunRef, *, output: type[T], **options: Unpack[Options]) -> Result[T]: ...
    @overload
    async def resume(self, run: Result[T], **options: Unpack[Options]) -> Result[T]: ...
    @overload
    async def resume(self, run: str | RunInfo, **options: Unpack[Options]) -> Result[Any]: ...
    async def resume(self, run: RunRef, *, output: Any = None, **options: Unpack[Options]) -> Result[Any]:
        """Continues a stopped or killed run. A finished one repeats its result."""
        return await self._finish(await self._continuation(run, options, output))

    @overload
    async def answer(
        self,
        run: RunRef,
        answer: bool | str,
        *,
        output: type[T],
        to: Question | int | None = None,
        **options: Unpack[Options],
    ) -> Result[T]: ...
    @overload
    async def answer(
        self, run: Result[T], answer: bool | str, *, to: Question | int | None = None, **options: Unpack[Options]
    ) -> Result[T]: ...
    @overload
    async def answer(
        self, run: str | RunInfo, answer: bool | str, *, to: Question | int | None = None, **options: Unpack[Options]
    ) -> Result[Any]: ...
    async def answer(
        self,
        run: RunRef,
        answer: bool | str,
        *,
        output: Any = None,
        to: Question | int | None = None,
        **options: Unpack[Options],
    ) -> Result[Any]:
        """Answers the oldest open question, or the one given as `to`, and continues the run."""
        reply = {"text": spell_answer(answer), "to": to.seq if isinstance(to, Question) else to}
        return await self._finish(replace(await self._continuation(run, options, output), answer=reply))

    async def start_background_task(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> str:
        """Starts a turn, and returns the run's id once it is under way.

        The turn outlives this program, unless it has Python tools, hooks, callbacks or a timeout.
        """
        return await self._launch(self._message(task, None, run, memory_from, options))

    async def add_message(self, message: str, *, run: RunRef, **options: Unpack[Options]) -> None:
        """A live run reads the message before its next step. A stopped one continues in the background."""
        await self._launch(replace(await self._continuation(run, options), text=_text(message)))

    async def fresh(self, run: RunRef) -> Literal["reloaded", "resumed", "finished"]:
        """Has a live run read its settings and system again, or resumes a stopped one in the background."""
        info = await self._runs.find(run_id(run))
        if info.running:
            await self._binary.json("reload", info.run)
            return "reloaded"
        if is_final(info.status):
            return "finished"
        await self._launch(await self._continuation(info, {}))
        return "resumed"

    async def wait(self, run: RunRef, *, timeout: float | None = None) -> Result[Any]:
        """Waits until a run stops, whoever drives it. On `TimeoutError` the run goes on."""

        async def ending() -> Result[Any]:
            full_id = (await self._runs.find(run_id(run))).run
            request = self._unfinished.get(full_id)
            if tasks := [self._turns[turn] for turn in self._turns_of(full_id)]:
                await asyncio.wait(tasks)
            result = await self._runs.result(full_id, await self._runs.ending(full_id), request and request.output)
            return self._noted(result)

        try:
            return await asyncio.wait_for(ending(), timeout)
        except asyncio.TimeoutError:
            raise TimeoutError(f"Run {run_id(run)} is still at work.") from None

    async def cancel(self, run: RunRef) -> bool:
        """Stops a run and its commands, whoever drives it. False if its turn was already over."""
        full_id = (await self._runs.find(run_id(run))).run
        was_own = any(not turn.is_detached for turn in self._turns_of(full_id))
        await self._stop(self._turns_of(full_id))
        return await self._runs.cancel(full_id) or was_own

    async def reset_task(self, run: RunRef, *, preserve_history: bool = True) -> str | None:
        """Stops a run and abandons its unfinished turn. The workspace's files stay as they are.

        Returns what to give as `run=` from now on: a run with only the finished turns, or None if there are none.
        Without `preserve_history`, the run is deleted.
        """
        await self.cancel(run)
        info = await self._runs.find(run_id(run))
        self._unfinished.pop(info.run, None)
        if preserve_history:
            return await self._runs.without_unfinished_turn(info)
        await self._binary.json("delete", "-y", info.run)
        return None

    async def task_snapshot(self, run: RunRef) -> Snapshot:
        """Where a run stands, without disturbing it."""
        return await self._runs.snapshot(run_id(run))

    async def list_runs(self, *, workspace: StrPath | None = None) -> list[RunInfo]:
        """The runs in the data root, or only those of one workspace, newest first."""
        folder = None if workspace is None else absolute(workspace)
        return await self._runs.listing(folder) if folder is None or folder.is_dir() else []

    async def list_agent_systems(self) -> list[SystemInfo]:
        """The systems that `system=` can name."""
        return [SystemInfo(**known_fields(SystemInfo, row)) for row in await self._ask_in_workspace("systems")]

    async def describe_runtime(self) -> Runtime:
        """The binary, folders, Python tools and settings that this client works with."""
        return Runtime(
            version=(await self._binary.text("--version")).split()[-1],
            binary=self._binary.path,
            data_root=await self._binary.data_root(),
            workspace=self._workspace,
            tools=tuple(Team(self._options).tools),
            settings={key: entry["value"] for key, entry in (await self._ask_in_workspace("config")).items()},
        )

    async def _ask_in_workspace(self, command: str) -> Any:
        self._workspace.mkdir(parents=True, exist_ok=True)
        return await self._binary.json("-C", self._workspace, command)

    def _message(
        self, task: str, output: Any, run: RunRef | None, memory_from: RunRef | None, options: Options
    ) -> Request:
        if run is not None and memory_from is not None:
            raise TypeError("Give run= to continue a run, or memory_from= to start another, but not both.")
        # A prefix that fits several runs is refused when the turn starts.
        matches = (each for key, each in list(self._unfinished.items()) if run and key.startswith(run_id(run)))
        earlier = next(matches, None)
        return Request(
            options=merged(self._inherited(earlier), options),
            text=_text(task),
            run=None if run is None else run_id(run),
            memory_from=None if memory_from is None else run_id(memory_from),
            output=output,
            sets_system=run is None or _chooses_system(options),
            sets_output=run is not None or memory_from is not None,
        )

    async def _continuation(self, run: RunRef, options: Options, output: Any = None) -> Request:
        full_id = (await self._runs.find(run)).run if isinstance(run, str) else run.run
        earlier = self._unfinished.get(full_id)
        return Request(
            options=merged(self._inherited(earlier), options),
            run=full_id,
            output=output or (earlier and earlier.output) or (run._type if isinstance(run, Result) else None),
            sets_system=_chooses_system(options),
        )

    def _inherited(self, earlier: Request | None) -> Options:
        return {**earlier.options, "timeout": self._options.get("timeout")} if earlier else self._options

    def _start(
        self, request: Request, listener: Callable[[Event], None] | None = None
    ) -> tuple[Turn, asyncio.Task[Result[Any]]]:
        if self._is_closed:
            raise LonghaulError("This client is closed.")

        def on_event(event: Event) -> None:
            self._unfinished[event.run] = request
            if listener:
                listener(event)

        async def drive() -> Result[Any]:
            return self._noted(await turn.drive())

        turn = Turn(self._binary, request, on_event)
        task = self._turns[turn] = asyncio.create_task(drive())
        task.add_done_callback(lambda _: self._turns.pop(turn))
        return turn, task

    def _noted(self, result: Result[Any]) -> Result[Any]:
        if is_final(result.status):
            self._unfinished.pop(result.run, None)
        return result

    async def _finish(self, request: Request) -> Result[Any]:
        # Cancelling the caller cancels the task, and waits while that cancels the run.
        return await self._start(request)[1]

    async def _launch(self, request: Request) -> str:
        turn, task = self._start(replace(request, in_background=True))
        task.add_done_callback(lambda _: turn.under_way.set())
        try:
            await turn.under_way.wait()
        except asyncio.CancelledError:
            await self._stop([turn])
            raise
        if task.done() or turn.is_detached:
            return (await task).run
        task.add_done_callback(_log_failure)
        assert turn.run
        return turn.run

    def _turns_of(self, run: str) -> list[Turn]:
        return [turn for turn in self._turns if turn.run == run]

    async def _stop(self, turns: list[Turn]) -> None:
        for turn in turns:
            turn.stop()
        if tasks := [self._turns[turn] for turn in turns if turn in self._turns]:
            await asyncio.wait(tasks)


def _text(message: str) -> str:
    if not message.strip():
        raise ValueError("The message is empty. To continue a run without one, use resume().")
    return message


def _chooses_system(options: Options) -> bool:
    return bool(options.get("system") or options.get("agent"))


def _log_failure(task: asyncio.Task[Any]) -> None:
    if not task.cancelled() and (error := task.exception()):
        _log.error("A background turn failed", exc_info=error)
