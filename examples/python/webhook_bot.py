"""A chat bot behind a webhook. Each thread of the chat is one run, which the bot remembers across restarts.

    WEBHOOK_TOKEN=secret python webhook_bot.py --data bot-data --port 8080
    curl localhost:8080 -H 'Authorization: Bearer secret' -d '{"thread": "general", "text": "Hello"}'

The model comes from the environment, as docs/models.md describes.
"""

import argparse
import contextlib
import hashlib
import hmac
import json
import os
import threading
from collections import defaultdict
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from longhaul import Agent, Longhaul, LonghaulError

LONGEST_BODY = 100_000
# Anyone in the chat can talk to the agent, so it gets no files and no commands.
ASSISTANT = Agent("assistant", "You answer in a team's chat. Be brief.", tools=["calculate", "current_time"])


class Bot(ThreadingHTTPServer):
    def __init__(self, port: int, token: str, longhaul: Longhaul, workspaces: Path) -> None:
        super().__init__(("127.0.0.1", port), Webhook)
        self.token = token
        self._longhaul = longhaul
        self._workspaces = workspaces
        self._turns: defaultdict[str, threading.Lock] = defaultdict(threading.Lock)

    def reply(self, thread: str, text: str) -> dict[str, str]:
        # A workspace for each thread keeps their memories apart, and is all that is needed to find the run again.
        workspace = self._workspaces / hashlib.sha256(thread.encode(errors="replace")).hexdigest()[:32]
        with self._turns[thread]:
            runs = self._longhaul.list_runs(workspace=workspace)
            result = self._longhaul.run(text, run=runs[0] if runs else None, workspace=workspace)
        return {"run": result.run, "status": result.status, "text": result.text}


class Webhook(BaseHTTPRequestHandler):
    server: Bot

    def do_POST(self) -> None:
        status, answer = self._answer()
        body = json.dumps(answer).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self) -> tuple[HTTPStatus, dict[str, str]]:
        message = self._message()
        given = self.headers.get("Authorization", "").removeprefix("Bearer ")
        if not hmac.compare_digest(given.encode(), self.server.token.encode()):
            return HTTPStatus.UNAUTHORIZED, {"error": "The token is wrong."}
        match message:
            case {"thread": str(thread), "text": str(text)} if text.strip():
                try:
                    return HTTPStatus.OK, self.server.reply(thread, text)
                except LonghaulError as error:
                    return HTTPStatus.BAD_GATEWAY, {"error": str(error)}
        return HTTPStatus.BAD_REQUEST, {"error": "Send a JSON object with the strings `thread` and `text`."}

    def _message(self) -> object:
        try:
            length = int(self.headers.get("Content-Length", "0"))
            return json.loads(self.rfile.read(length)) if 0 < length <= LONGEST_BODY else None
        except ValueError:
            return None


def main() -> None:
    parser = argparse.ArgumentParser(description="A chat bot behind a webhook.")
    parser.add_argument("--data", type=Path, default=Path("bot-data"), help="where the conversations are kept")
    parser.add_argument("--port", type=int, default=8080)
    arguments = parser.parse_args()
    token = os.environ.get("WEBHOOK_TOKEN") or parser.error("Set WEBHOOK_TOKEN to the secret that callers must send.")
    with (
        Longhaul(data_root=arguments.data / "home", agent=ASSISTANT, budget={"requests": 20}, timeout=120) as longhaul,
        Bot(arguments.port, token, longhaul, arguments.data / "threads") as bot,
        contextlib.suppress(KeyboardInterrupt),
    ):
        print(f"Listening on http://127.0.0.1:{bot.server_port}", flush=True)
        bot.serve_forever()


if __name__ == "__main__":
    main()
