"""Crossing between plain functions and the event loop, in both directions."""

from __future__ import annotations

import asyncio
import contextlib
import contextvars
import inspect
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from functools import cache, partial
from typing import Any, TypeVar

T = TypeVar("T")

_starting = threading.Lock()


async def in_thread(function: Callable[[], T]) -> T:
    """Unlike `asyncio.to_thread`, has no pool to exhaust, and lets the program exit while `function` hangs."""
    outcome: Future[T] = Future()

    def work() -> None:
        if outcome.set_running_or_notify_cancel():
            try:
                outcome.set_result(function())
            except StopIteration as error:
                # An asyncio future refuses this one, and would never be done.
                outcome.set_exception(RuntimeError(repr(error)))
            except BaseException as error:
                outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(work,), daemon=True).start()
    return await asyncio.wrap_future(outcome)


async def call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """Calls a user's function: on the loop if it is async, and otherwise in a thread."""
    bound = partial(function, *args, **kwargs)
    try:
        value = bound() if inspect.iscoroutinefunction(function) else await in_thread(bound)
        return await value if inspect.isawaitable(value) else value
    except SystemExit as error:
        # As raised by argparse, say. It would stop the event loop with every turn on it.
        raise RuntimeError(f"The function tried to exit with {error.code!r}.") from error
    except (Exception, asyncio.CancelledError, GeneratorExit):
        raise
    except BaseException as error:
        # Ctrl+C reaches only the main thread. Anything else, such as pytest's failure, would leave the turn waiting.
        if isinstance(error, KeyboardInterrupt) and threading.current_thread() is threading.main_thread():
            raise
        raise RuntimeError(f"The function raised {error!r}.") from error


@cache
def _loop_of(process: int) -> tuple[asyncio.AbstractEventLoop, threading.Thread]:
    """Keyed by process, since a forked child inherits the loop without its thread."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="longhaul", daemon=True)
    thread.start()
    return loop, thread


def block_on(coroutine: Coroutine[Any, Any, T]) -> T:
    """Runs a coroutine on the SDK's own loop. Ctrl+C cancels it, and waits for it to clean up."""
    with _starting:
        loop, thread = _loop_of(os.getpid())
    if threading.current_thread() is thread:
        coroutine.close()
        raise RuntimeError("An async tool or callback cannot use the blocking client. Use AsyncLonghaul there.")
    started: Future[asyncio.Task[T]] = Future()
    done = threading.Event()

    def start() -> None:
        task = loop.create_task(coroutine)
        task.add_done_callback(lambda _: done.set())
        started.set_result(task)

    loop.call_soon_threadsafe(start)
    try:
        # On Windows a wait without a limit is deaf to Ctrl+C.
        while not done.wait(0.2):
            pass
    except BaseException:
        loop.call_soon_threadsafe(lambda: started.result().cancel())
        done.wait()
        with contextlib.suppress(asyncio.CancelledError):
            started.result().exception()
        raise
    return started.result().result()
