"""Runs llama-server on loopback."""

import http.client
import shutil
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..results import Broken
from ..scratch import Command, Scratch, await_ready, free_port

WINDOW = 16_384
REPLY_TOKENS = 512
FLAGS = ["-c", str(WINDOW), "-np", "1", "-n", str(REPLY_TOKENS), "--reasoning", "off", "--temp", "0"]
LOADING_SECONDS = 300


def find(given: str | None) -> Path:
    if program := shutil.which(given or "llama-server"):
        return Path(program).absolute()
    if given:
        raise Broken(f"{given} is not a program.")
    raise Broken(
        "llama-server is not on PATH. It comes with llama.cpp: use `brew install llama.cpp`, take a release of "
        "ggml-org/llama.cpp, or build that. Then put it on PATH, or name it with --llama-server."
    )


@contextmanager
def serve(program: Path, model: Path, template: str | None, parent: Path) -> Iterator[str]:
    """Yields the base URL. Without a `template`, the server uses the one in the model's file."""
    with Scratch(parent) as scratch:
        port = free_port()
        arguments: list[str | Path] = [program, "-m", model, *FLAGS, "--host", "127.0.0.1", "--port", str(port)]
        if template:
            file = scratch.root / "template.jinja"
            file.write_bytes(template.encode())
            arguments += ["--chat-template-file", file]
        await_ready(scratch.start(Command(arguments)), lambda: _is_healthy(port), LOADING_SECONDS)
        yield f"http://127.0.0.1:{port}/v1"


def _is_healthy(port: int) -> bool:
    try:
        with closing(http.client.HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
