"""JSON-RPC with one `longhaul acp` process."""

from __future__ import annotations

import asyncio
import contextlib
import itertools
import json
import queue
import subprocess
import tempfile
import threading
from collections.abc import Awaitable, Callable
from typing import Any

from ._binary import Binary
from ._json import Json
from ._threads import in_thread
from .errors import LonghaulError

_EXIT_SECONDS = 10
_INTERNAL_ERROR = -32603


class Connection:
    """Threads work the pipes. asyncio's own subprocesses cannot be left running, and some loops lack them."""

    def __init__(
        self,
        binary: Binary,
        on_request: Callable[[str, Json], Awaitable[Json]],
        on_notification: Callable[[str, Json], None],
    ) -> None:
        self._on_request = on_request
        self._on_notification = on_notification
        self._loop = asyncio.get_running_loop()
        self._ids = itertools.count(1)
        self._awaited: dict[int, asyncio.Future[Any]] = {}
        self._serving: dict[int | str, asyncio.Task[None]] = {}
        self._outbox: queue.SimpleQueue[bytes | None] = queue.SimpleQueue()
        self._loss: str | None = None
        self._is_open = True
        # Not a pipe, which would break under a process that outlives this one. The reading thread closes it.
        self._stderr = tempfile.TemporaryFile()  # noqa: SIM115
        self._process = binary.start("acp", stderr=self._stderr)
        threading.Thread(target=self._read, daemon=True).start()
        threading.Thread(target=self._write, daemon=True).start()

    def request(self, method: str, params: Json) -> asyncio.Future[Any]:
        if self._loss:
            raise LonghaulError(self._loss)
        number = next(self._ids)
        self._send({"id": number, "method": method, "params": params})
        self._awaited[number] = self._loop.create_future()
        return self._awaited[number]

    def notify(self, method: str, params: Json) -> None:
        self._send({"method": method, "params": params})

    def hang_up(self) -> None:
        """Closes the process's input, at which it exits unless its session is detached."""
        self._is_open = False
        self._outbox.put(None)
        for pending in [*self._serving.values(), *self._awaited.values()]:
            pending.cancel()

    async def close(self) -> None:
        self.hang_up()
        await in_thread(self._see_out)

    def _see_out(self) -> None:
        try:
            self._process.wait(_EXIT_SECONDS)
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()

    def _send(self, message: Json) -> None:
        # A lone surrogate, as from an undecodable file name, would make the whole line unreadable.
        line = json.dumps({"jsonrpc": "2.0", **message}, ensure_ascii=False, allow_nan=False)
        self._outbox.put(line.encode(errors="replace") + b"\n")

    def _write(self) -> None:
        assert self._process.stdin
        # If the process has died, the reading thread says so.
        with contextlib.suppress(OSError), self._process.stdin as pipe:
            for line in iter(self._outbox.get, None):
                pipe.write(line)
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as pipe, self._stderr as stderr:
            for line in pipe:
                with contextlib.suppress(ValueError):
                    self._post(self._receive, json.loads(line))
            code = self._process.wait()
            stderr.seek(0)
            complaint = stderr.read()[-2000:].decode(errors="replace").strip()
        self._post(self._lose, f"The longhaul process ended with code {code}. {complaint}".strip())

    def _post(self, handler: Callable[[Any], None], value: Any) -> None:
        if self._is_open:
            with contextlib.suppress(RuntimeError):  # The loop has been closed.
                self._loop.call_soon_threadsafe(handler, value)

    def _lose(self, reason: str) -> None:
        self._loss = reason
        for number in list(self._awaited):
            self._settle({"id": number, "error": {"message": reason}})

    def _receive(self, message: Json) -> None:
        if not self._is_open:
            return
        method, params = message.get("method"), message.get("params", {})
        if method is None:
            self._settle(message)
        elif "id" in message:
            self._serving[message["id"]] = self._loop.create_task(self._serve(message["id"], method, params))
        elif method != "$/cancel_request":
            self._on_notification(method, params)
        elif abandoned := self._serving.get(params["requestId"]):
            abandoned.cancel()

    def _settle(self, response: Json) -> None:
        future = self._awaited.pop(response["id"], None)
        if future is None or future.done():
            return
        if "error" in response:
            future.set_exception(LonghaulError(response["error"]["message"]))
        else:
            future.set_result(response["result"])

    async def _serve(self, number: int | str, method: str, params: Json) -> None:
        try:
            self._send({"id": number, "result": await self._on_request(method, params)})
        except (Exception, asyncio.CancelledError) as error:
            # A function may raise CancelledError of its own, and the run must not wait for it forever.
            reason = f"{type(error).__name__}: {error}"
            self._send({"id": number, "error": {"code": _INTERNAL_ERROR, "message": reason}})
        finally:
            del self._serving[number]
