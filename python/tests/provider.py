"""An OpenAI-compatible server on loopback, which plays prepared replies."""

import contextlib
import itertools
import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from processes import MAX_WAIT

KEY = "sk-only-for-tests-0123456789"

_call_ids = itertools.count()


def calls(tool, /, **arguments):
    return {"name": tool, "arguments": json.dumps(arguments)}


class Request:
    def __init__(self, body, headers):
        self.model = body["model"]
        self.authorization = headers.get("Authorization")
        self.tokens = len(json.dumps(body)) // 4
        self.messages = body["messages"]
        self.tools = {tool["function"]["name"]: tool["function"] for tool in body.get("tools", [])}
        self.text = "\n".join(str(message.get("content")) for message in self.messages)
        self.results = [message["content"] for message in self.messages if message["role"] == "tool"]


class Gate:
    """A reply that is held back until the test opens the gate."""

    def __init__(self, reply="late"):
        self.reply = reply
        self.reached = threading.Event()
        self.opened = threading.Event()

    def __call__(self, _request):
        self.reached.set()
        self.opened.wait(MAX_WAIT)
        return self.reply


class Provider(ThreadingHTTPServer):
    """A reply is a text, a call, or a function from the request to one of those."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.model = {"id": "test-model", "base_url": self.url, "api_key": KEY}
        self.variables = {"OPENAI_BASE_URL": self.url, "OPENAI_API_KEY": KEY, "OPENAI_MODEL": "test-model"}
        self.replies = []
        self.requests = []

    def plays(self, *replies):
        self.replies.extend(replies)

    @property
    def last(self):
        return self.requests[-1]


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        # Longhaul may ask for the list of models, which is no request to one.
        self._send(404, "application/json", json.dumps({"error": {"message": "There is nothing here."}}))

    def do_POST(self):
        request = Request(json.loads(self.rfile.read(int(self.headers["Content-Length"]))), self.headers)
        self.server.requests.append(request)
        if not self.server.replies:
            self._send(401, "application/json", json.dumps({"error": {"message": "The test has no more replies."}}))
            return
        reply = self.server.replies.pop(0)
        reply = reply(request) if callable(reply) else reply
        if isinstance(reply, str):
            deltas, reason = [{"content": reply[:3]}, {"content": reply[3:]}], "stop"
        else:
            call = {"index": 0, "id": f"call{next(_call_ids)}", "type": "function", "function": reply}
            deltas, reason = [{"tool_calls": [call]}], "tool_calls"
        chunks = [{"choices": [{"index": 0, "delta": delta}]} for delta in deltas]
        usage = {"prompt_tokens": request.tokens, "completion_tokens": 10}
        chunks.append({"choices": [{"index": 0, "delta": {}, "finish_reason": reason}], "usage": usage})
        self._send(
            200, "text/event-stream", "".join(f"data: {line}\n\n" for line in [*map(json.dumps, chunks), "[DONE]"])
        )

    def _send(self, status, kind, text):
        # A cancelled run has hung up.
        with contextlib.suppress(OSError):
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *_):
        pass
