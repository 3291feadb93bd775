"""A provider on loopback that speaks the plays, fails at seeded times, and logs what it is asked.

Unlike the benchmarks' provider, it gives each request a connection of its own, which it can cut or reset.
"""

import contextlib
import random
import socket
import struct
import threading
import time
from dataclasses import replace
from socketserver import StreamRequestHandler, ThreadingTCPServer
from typing import NamedTuple

from ..cache import TOKEN_BYTES
from ..wire import Request, Response, encode, refusal, text_of
from .script import Place, Play, play_named_in

FAULTS = ["429", "500", "cut", "reset"]
LONGEST_THOUGHT = 0.004


class Attempt(NamedTuple):
    place: Place
    fault: str | None
    time: float


class Provider(ThreadingTCPServer):
    """Whether an attempt fails depends on the seed, its place and its number there, and not on the order of threads."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, seed: str, fault_rate: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.plays: dict[str, Play] = {}
        self.log: list[Attempt] = []
        self.asked = threading.Condition()
        self._seed, self._fault_rate = seed, fault_rate
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.server_address[1]}/v1"

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def admit(self, place: Place) -> tuple[str | None, random.Random]:
        """Logs a request, and returns its fault and the source of its other chances."""
        with self.asked:
            number = sum(attempt.place == place for attempt in self.log)
            chance = random.Random(f"{self._seed}/{place}/{number}")
            fault = chance.choice(FAULTS) if chance.random() < self._fault_rate else None
            self.log.append(Attempt(place, fault, time.monotonic()))
            self.asked.notify_all()
        return fault, chance


class _Handler(StreamRequestHandler):
    server: Provider
    disable_nagle_algorithm = True

    def handle(self) -> None:
        # The client may be killed at any byte.
        with contextlib.suppress(ConnectionError):
            headers = {}
            while line := self.rfile.readline().strip():
                name, _, value = line.decode().partition(":")
                headers[name.lower()] = value.strip()
            length = int(headers.get("content-length") or 0)
            body = self.rfile.read(length)
            if body and len(body) == length:
                self._answer(Request("/chat/completions", headers, body, time.perf_counter()))

    def _answer(self, request: Request) -> None:
        prompt = "\n".join(text_of(message.get("content")) for message in request.json["messages"])
        play = self.server.plays.get(play_named_in(prompt))
        if play is None:
            return self._send(refusal(400, "The prompt names no play."))
        place = play.locate(request.headers["x-longhaul-agent"], request.purpose, prompt)
        fault, chance = self.server.admit(place)
        time.sleep(chance.uniform(0, LONGEST_THOUGHT))
        if fault in ("429", "500"):
            return self._send(refusal(int(fault), "Try again."))
        response = encode(request, play.reply(place, prompt), 0, len(request.body) // TOKEN_BYTES, 0)
        if fault is None:
            return self._send(response)
        # The first event holds the whole reply. A third of the broken streams lack only the events that end them.
        first = response.body[: response.body.index(b"\n\n") + 2]
        self._send(replace(response, body=first[: chance.randrange(len(first) * 3 // 2)]))
        if fault == "reset":
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.connection.close()

    def _send(self, response: Response) -> None:
        """The body ends with the connection, so nothing in HTTP gives a cut away."""
        head = f"HTTP/1.1 {response.status} \r\nContent-Type: {response.content_type}\r\nConnection: close\r\n\r\n"
        self.wfile.write(head.encode() + response.body)
