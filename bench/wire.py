"""Requests and replies as Chat Completions spells them, and as much of the Responses API as Codex needs."""

import asyncio
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

from .cache import TOKEN_BYTES

Json = dict[str, Any]
MODEL = "scripted"


@dataclass(frozen=True)
class Call:
    id: str
    tool: str
    arguments: Json


@dataclass(frozen=True)
class Reply:
    text: str = ""
    calls: Sequence[Call] = ()
    delay: float = 0
    """Seconds for which the provider holds the reply back."""
    gate: asyncio.Event | None = None
    """The reply also waits for this, which only a script may set."""

    @property
    def tokens(self) -> int:
        return 1 + (len(self.text) + sum(len(json.dumps(call.arguments)) for call in self.calls)) // TOKEN_BYTES


@dataclass(frozen=True)
class Response:
    """An HTTP response, which a script may return in place of a `Reply` to have it sent as it is."""

    body: bytes
    status: int = 200
    content_type: str = "application/json"
    delay: float = 0
    """Seconds for which the provider holds the response back."""
    hang_up: Literal["close", "reset"] | None = None
    """Ends the body with the connection instead of giving its length, so nothing in HTTP gives a cut away."""


def refusal(status: int, message: str, code: str | None = None) -> Response:
    return Response(json.dumps({"error": {"message": message, "code": code}}).encode(), status)


@dataclass
class Request:
    """The body is parsed on first use, so a script that only searches the bytes pays for no parsing."""

    path: str
    headers: dict[str, str]
    """With names in lower case."""
    body: bytes
    arrived: float
    """The `time.perf_counter` at which the last byte was read."""

    @cached_property
    def json(self) -> Json:
        parsed: Json = json.loads(self.body)
        return parsed

    @property
    def purpose(self) -> str:
        """Why Longhaul asks, such as `act` or `checkpoint`. Other clients do not say."""
        return self.headers.get("x-longhaul-purpose", "")

    @property
    def streamed(self) -> bool:
        # Inside a JSON string the quotes would be escaped.
        return b'"stream":true' in self.body or b'"stream": true' in self.body

    def last_message(self) -> str:
        """The start of it, for an error."""
        messages = self.json.get("messages") or self.json["input"]
        return str(messages[-1])[:1000]

    def prompt(self) -> bytes:
        """What a model would be shown: the tools' schemas, then the messages without their JSON framing."""
        parts = [json.dumps(self.json.get("tools") or [], ensure_ascii=False), self.json.get("instructions") or ""]
        for message in self.json.get("messages") or self.json["input"]:
            parts.append(f"<{message.get('role', 'tool')}>")
            parts.append(text_of(message.get("content") or message.get("output") or message.get("arguments")))
            for call in message.get("tool_calls") or ():
                parts += call["function"]["name"], call["function"]["arguments"]
        return "".join(parts).encode()


def text_of(content: str | list[Json] | None) -> str:
    return "".join(part.get("text", "") for part in content) if isinstance(content, list) else content or ""


def encode(request: Request, reply: Reply, number: int, tokens: int, cached: int) -> Response:
    """Spells the provider's `number`th reply in the form that the request asked for."""
    output = reply.tokens
    if request.path.endswith("/responses"):
        usage = {"input_tokens": tokens, "input_tokens_details": {"cached_tokens": cached}, "output_tokens": output}
        return _stream(_response_events(reply, number, usage | {"total_tokens": tokens + output}))

    usage = {"prompt_tokens": tokens, "prompt_tokens_details": {"cached_tokens": cached}, "completion_tokens": output}
    usage["total_tokens"] = tokens + output
    message: Json = {"role": "assistant", "content": reply.text or None}
    if reply.calls:
        message["tool_calls"] = [
            {"index": index, "id": call.id, "type": "function", "function": _function(call)}
            for index, call in enumerate(reply.calls)
        ]
    ending = {"index": 0, "finish_reason": "tool_calls" if reply.calls else "stop"}
    head = {"id": f"chatcmpl-{number}", "created": 0, "model": MODEL}
    if not request.streamed:
        whole = head | {"object": "chat.completion", "choices": [ending | {"message": message}], "usage": usage}
        return Response(json.dumps(whole).encode())
    head["object"] = "chat.completion.chunk"
    chunks = [
        head | {"choices": [{"index": 0, "delta": message, "finish_reason": None}]},
        head | {"choices": [ending | {"delta": {}}]},
        head | {"choices": [], "usage": usage},
    ]
    return _stream(chunks, "data: [DONE]\n\n")


def _function(call: Call) -> Json:
    return {"name": call.tool, "arguments": json.dumps(call.arguments)}


def _response_events(reply: Reply, number: int, usage: Json) -> list[Json]:
    def items() -> Iterator[Json]:
        if reply.text:
            content = [{"type": "output_text", "text": reply.text}]
            yield {"type": "message", "id": f"msg_{number}", "role": "assistant", "content": content}
        for call in reply.calls:
            yield {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, **_function(call)}

    response = {"id": f"resp_{number}"}
    return [
        {"type": "response.created", "response": response},
        *({"type": "response.output_item.done", "item": item} for item in items()),
        {"type": "response.completed", "response": {**response, "usage": usage}},
    ]


def _stream(events: Sequence[Json], end: str = "") -> Response:
    frames = "".join(f"data: {json.dumps(event)}\n\n" for event in events)
    return Response((frames + end).encode(), content_type="text/event-stream")
