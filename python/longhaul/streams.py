"""A turn's events, as they happen."""

from __future__ import annotations

import asyncio
import sys
from collections.abc import AsyncIterator, Callable, Iterator
from typing import Any, Generic, TypeVar

from ._threads import block_on
from ._turn import Turn
from .events import Event
from .results import Result

T = TypeVar("T")

_Start = Callable[[Callable[[Event], None]], tuple[Turn, "asyncio.Task[Result[Any]]"]]


class AsyncStream(Generic[T]):
    """Starts the turn when first used. Leaving its `async with` block early cancels the turn."""

    def __init__(self, start: _Start) -> None:
        self._start = start
        self._started: tuple[Turn, asyncio.Task[Result[T]]] | None = None
        self._events: asyncio.Queue[Event | None] = asyncio.Queue()

    async def __aenter__(self) -> AsyncStream[T]:
        self._task()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def __aiter__(self) -> AsyncIterator[Event]:
        try:
            while event := await self._next():
                yield event
        finally:
            await self.close()

    async def result(self) -> Result[T]:
        """Waits for the end of the turn."""
        try:
            return await asyncio.shield(self._task())
        finally:
            await self.close()

    async def close(self) -> None:
        """Cancels the turn, unless it is over."""
        if self._started:
            turn, task = self._started
            turn.stop()
            await asyncio.wait([task])

    async def _next(self) -> Event | None:
        task = self._task()
        event = None if task.done() and self._events.empty() else await self._events.get()
        if event is None:
            task.result()
        return event

    def _task(self) -> asyncio.Task[Result[T]]:
        if self._started is None:
            self._started = self._start(self._events.put_nowait)
            self._started[1].add_done_callback(lambda _: self._events.put_nowait(None))
        return self._started[1]


class Stream(Generic[T]):
    """Starts the turn when first used. Leaving its loop or its `with` block early cancels the turn."""

    def __init__(self, stream: AsyncStream[T]) -> None:
        self._stream = stream

    def __enter__(self) -> Stream[T]:
        block_on(self._stream.__aenter__())
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __iter__(self) -> Iterator[Event]:
        try:
            while event := block_on(self._stream._next()):
                yield event
        finally:
            self.close()

    def result(self) -> Result[T]:
        """Waits for the end of the turn."""
        return block_on(self._stream.result())

    def close(self) -> None:
        """Cancels the turn, unless it is over."""
        # An abandoned loop may be collected at exit, when the thread that would do this no longer runs.
        if not sys.is_finalizing():
            block_on(self._stream.close())
