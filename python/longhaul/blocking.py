"""The blocking client."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from ._binary import StrPath
from ._threads import block_on
from .client import AsyncLonghaul
from .events import Question
from .options import Options
from .results import Result, RunInfo, RunRef, Runtime, Snapshot, SystemInfo
from .streams import Stream

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack

T = TypeVar("T")


class Longhaul:
    """`AsyncLonghaul` with methods that block. It works from any thread, and inside a running event loop.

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
        self._client = AsyncLonghaul(data_root=data_root, binary=binary, env=env, **options)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Cancels the turns that this client drives, and refuses new ones. Detached runs go on."""
        block_on(self._client.close())

    @overload
    def run(
        self,
        task: str,
        *,
        output: type[T],
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> Result[T]: ...
    @overload
    def run(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> Result[str]: ...
    def run(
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
        return block_on(self._client.run(task, output=output, run=run, memory_from=memory_from, **options))

    @overload
    def stream(
        self,
        task: str,
        *,
        output: type[T],
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> Stream[T]: ...
    @overload
    def stream(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> Stream[str]: ...
    def stream(
        self,
        task: str,
        *,
        output: Any = None,
        run: RunRef | None = None,
        memory_from: RunRef | None = None,
        **options: Unpack[Options],
    ) -> Stream[Any]:
        """Like `run`, but yields the turn's events."""
        return Stream(self._client.stream(task, output=output, run=run, memory_from=memory_from, **options))

    @overload
    def resume(self, run: RunRef, *, output: type[T], **options: Unpack[Options]) -> Result[T]: ...
    @overload
    def resume(self, run: Result[T], **options: Unpack[Options]) -> Result[T]: ...
    @overload
    def resume(self, run: str | RunInfo, **options: Unpack[Options]) -> Result[Any]: ...
    def resume(self, run: RunRef, *, output: Any = None, **options: Unpack[Options]) -> Result[Any]:
        """Continues a stopped or killed run. A finished one repeats its result."""
        return block_on(self._client.resume(run, output=output, **options))

    @overload
    def answer(
        self,
        run: RunRef,
        answer: bool | str,
        *,
        output: type[T],
        to: Question | int | None = None,
        **options: Unpack[Options],
    ) -> Result[T]: ...
    @overload
    def answer(
        self, run: Result[T], answer: bool | str, *, to: Question | int | None = None, **options: Unpack[Options]
    ) -> Result[T]: ...
    @overload
    def answer(
        self, run: str | RunInfo, answer: bool | str, *, to: Question | int | None = None, **options: Unpack[Options]
    ) -> Result[Any]: ...
    def answer(
        self,
        run: RunRef,
        answer: bool | str,
        *,
        output: Any = None,
        to: Question | int | None = None,
        **options: Unpack[Options],
    ) -> Result[Any]:
        """Answers the oldest open question, or the one given as `to`, and continues the run."""
        return block_on(self._client.answer(run, answer, output=output, to=to, **options))

    def start_background_task(
        self, task: str, *, run: RunRef | None = None, memory_from: RunRef | None = None, **options: Unpack[Options]
    ) -> str:
        """Starts a turn, and returns the run's id once it is under way.

        The turn outlives this program, unless it has Python tools, hooks, callbacks or a timeout.
        """
        return block_on(self._client.start_background_task(task, run=run, memory_from=memory_from, **options))

    def add_message(self, message: str, *, run: RunRef, **options: Unpack[Options]) -> None:
        """A live run reads the message before its next step. A stopped one continues in the background."""
        block_on(self._client.add_message(message, run=run, **options))

    def fresh(self, run: RunRef) -> Literal["reloaded", "resumed", "finished"]:
        """Has a live run read its settings and system again, or resumes a stopped one in the background."""
        return block_on(self._client.fresh(run))

    def wait(self, run: RunRef, *, timeout: float | None = None) -> Result[Any]:
        """Waits until a run stops, whoever drives it. On `TimeoutError` the run goes on."""
        return block_on(self._client.wait(run, timeout=timeout))

    def cancel(self, run: RunRef) -> bool:
        """Stops a run and its commands, whoever drives it. False if its turn was already over."""
        return block_on(self._client.cancel(run))

    def reset_task(self, run: RunRef, *, preserve_history: bool = True) -> str | None:
        """Stops a run and abandons its unfinished turn. The workspace's files stay as they are.

        Returns what to give as `run=` from now on: a run with only the finished turns, or None if there are none.
        Without `preserve_history`, the run is deleted.
        """
        return block_on(self._client.reset_task(run, preserve_history=preserve_history))

    def task_snapshot(self, run: RunRef) -> Snapshot:
        """Where a run stands, without disturbing it."""
        return block_on(self._client.task_snapshot(run))

    def list_runs(self, *, workspace: StrPath | None = None) -> list[RunInfo]:
        """The runs in the data root, or only those of one workspace, newest first."""
        return block_on(self._client.list_runs(workspace=workspace))

    def list_agent_systems(self) -> list[SystemInfo]:
        """The systems that `system=` can name."""
        return block_on(self._client.list_agent_systems())

    def describe_runtime(self) -> Runtime:
        """The binary, folders, Python tools and settings that this client works with."""
        return block_on(self._client.describe_runtime())
