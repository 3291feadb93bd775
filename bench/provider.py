"""A scripted model provider on loopback. No model is behind it: a Python function writes each reply.

    with Provider(lambda request: Reply("Done.")) as provider:
        ...  # give a client `provider.url` as its OPENAI_BASE_URL

One event loop, on a thread of its own, serves every connection, and nothing is kept of a request once it is answered.
"""

import asyncio
import socket
import struct
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Self

from .cache import TOKEN_BYTES, PrefixCache
from .wire import Reply, Request, Response, encode, refusal

Script = Callable[[Request], Reply | Response]


@dataclass(frozen=True)
class Exchange:
    """A request that got a `Reply`."""

    request: Request
    reply: Reply
    tokens: int
    cached: int
    answered: float
    """The `time.perf_counter` just before the reply was written."""


class Provider:
    """Serves `script` inside a `with` block.

    `script` and `observe` are called one at a time on the provider's thread, and must not block. If the script raises,
    the client gets a 400, and the first such exception is raised again when the block ends.

    Without `metered`, a request is not parsed: its tokens are taken from its length, and none counts as cached.
    """

    def __init__(
        self,
        script: Script,
        *,
        observe: Callable[[Exchange], None] | None = None,
        metered: bool = True,
        window: int | None = None,
    ) -> None:
        self.url = ""
        self.replies = 0
        self.failure: Exception | None = None
        self._script, self._observe, self._window = script, observe, window
        self._cache = PrefixCache() if metered else None
        self._thread = threading.Thread(target=lambda: asyncio.run(self._serve()), daemon=True)
        self._listening = threading.Event()
        self._closing = asyncio.Event()

    def __enter__(self) -> Self:
        self._thread.start()
        self._listening.wait()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()
        if self.failure:
            raise self.failure

    def cpu_seconds(self) -> float:
        """The processor time that the provider has used, which shows whether it held a workload back."""
        return time.clock_gettime(time.pthread_getcpuclockid(self._thread.ident or 0))

    async def _serve(self) -> None:
        self._loop = asyncio.get_running_loop()
        server = await asyncio.start_server(self._converse, "127.0.0.1", 0, backlog=4096, limit=2**20)
        self.url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"
        self._listening.set()
        await self._closing.wait()
        server.close()

    async def _converse(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with suppress(asyncio.IncompleteReadError, ConnectionError, asyncio.CancelledError):
            while True:
                await self._answer(await _read(reader), writer)
        writer.close()

    async def _answer(self, request: Request, writer: asyncio.StreamWriter) -> None:
        if not request.body or not request.path.endswith(("/chat/completions", "/responses")):
            return _write(writer, refusal(404, f"There is nothing at {request.path}."))
        try:
            prompt = request.prompt() if self._cache else request.body
            tokens = len(prompt) // TOKEN_BYTES
            if self._window and tokens > self._window:
                message = f"The maximum context length is {self._window} tokens, and the prompt has {tokens}."
                return _write(writer, refusal(400, message, "context_length_exceeded"))
            reply = self._script(request)
        except Exception as failure:  # noqa: BLE001 (raised again on exit)
            self.failure = self.failure or failure
            return _write(writer, refusal(400, f"The script failed: {failure}"))
        if isinstance(reply, Response):
            await asyncio.sleep(reply.delay)
            return _write(writer, reply)

        self.replies += 1
        cached = self._cache.admit(prompt) if self._cache else 0
        response = encode(request, reply, self.replies, tokens, cached)
        if reply.gate:
            await reply.gate.wait()
        if reply.delay:
            await asyncio.sleep(request.arrived + reply.delay - time.perf_counter())
        answered = time.perf_counter()
        _write(writer, response)
        if self._observe:
            self._observe(Exchange(request, reply, tokens, cached, answered))


async def _read(reader: asyncio.StreamReader) -> Request:
    start, *lines = (await reader.readuntil(b"\r\n\r\n")).decode("latin-1").rstrip().split("\r\n")
    headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in lines)}
    if headers.get("transfer-encoding") == "chunked":
        chunks = []
        while length := int(await reader.readuntil(b"\r\n"), 16):
            chunks.append((await reader.readexactly(length + 2))[:length])
        await reader.readuntil(b"\r\n")
        body = b"".join(chunks)
    else:
        body = await reader.readexactly(int(headers.get("content-length", 0)))
    return Request(start.split()[1].partition("?")[0], headers, body, time.perf_counter())


def _write(writer: asyncio.StreamWriter, response: Response) -> None:
    if writer.is_closing():
        return
    framing = "Connection: close" if response.hang_up else f"Content-Length: {len(response.body)}"
    head = f"HTTP/1.1 {response.status} \r\nContent-Type: {response.content_type}\r\n{framing}\r\n\r\n"
    if response.hang_up == "reset":
        writer.get_extra_info("socket").setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    writer.write(head.encode() + response.body)
    if response.hang_up:
        writer.close()
