"""Limits on what MCP servers offer and return, and on what Longhaul takes as one."""

import base64
import json
import os
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from ...wire import Json
from ..scenarios import solo
from ..site import Site, expect, wait_for
from .edge import Attempt, Edge, counted, marked, names, tokens
from .tools import calls, png

PREFIX = "mcp__a__"


def _tool(name: str, description: str = "A tool.") -> Json:
    return {"name": name, "description": description, "inputSchema": {"type": "object"}}


def _offer(site: Site, pages: list[list[Json]], content: Sequence[Json] = ()) -> None:
    offer = site.root / "offer.json"
    offer.write_text(json.dumps({"pages": pages, "content": content}))
    arguments = ["-I", str(Path(__file__).with_name("mcp_server.py")), str(offer)]
    site.configure(mcp_servers={"a": {"command": sys.executable, "args": arguments}})


def _shown(pages: Callable[[int], list[list[Json]]]) -> Attempt:
    def attempt(site: Site, size: int) -> str:
        site.add(solo())
        _offer(site, pages(size))
        return site.spawn("mcp", "show", "a").ends(0)

    return attempt


def _name(site: Site, size: int) -> str:
    name = "x" * (size - len(PREFIX))
    said = _shown(lambda _: [[_tool(name)]])(site, size)
    (shown,) = re.findall(rf"{PREFIX}[\w-]+", said)
    return "whole" if shown == PREFIX + name else f"shortened to {len(shown)}."


def _description(site: Site, size: int) -> str:
    """Gives what the model is told of the tool."""
    play = solo(tools=[f"{PREFIX}b"])
    site.add(play)
    _offer(site, [[_tool("b", tokens(size))]])
    site.start(play).ends(0)
    request = site.provider.latest
    told = [tool["function"] for tool in request.json["tools"]] if request else []
    descriptions = [tool["description"] for tool in told if tool["name"] == f"{PREFIX}b"]
    expect(descriptions, "the model was not given the tool")
    return str(descriptions[0])


def _images(site: Site, count: int) -> str:
    image = {"type": "image", "mimeType": "image/png", "data": base64.b64encode(png()).decode()}
    _offer(site, [[_tool("b")]], [image] * count)
    return calls(lambda _: [(f"{PREFIX}b", {})], tools=["mcp"])(site, count)


def _wait_seconds(site: Site, seconds: int) -> str:
    play = solo()
    site.add(play)
    hello = {"protocolVersion": "2024-11-05", "capabilities": {}, "clientInfo": {"name": "a", "version": "1"}}
    start = {"name": "cowork", "arguments": {"task": play.task, "wait_seconds": seconds}}
    messages: list[Json] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/call", "params": start},
    ]
    # The server stops at the end of its input, so that is a pipe which stays open.
    pipe = site.home / "input"
    os.mkfifo(pipe)
    with pipe.open("r+b", buffering=0) as client:
        server = site.spawn("mcp", "serve", stdin=pipe)
        client.write("".join(json.dumps({"jsonrpc": "2.0", **message}) + "\n" for message in messages).encode())
        wait_for("the answer", lambda: re.search(r'"id":2,.*\n', server.output) or not server.is_alive())
    server.kill()
    return marked(server.output, '"status":"completed"' not in server.output)


EDGES = [
    Edge("pages of a list", 200, "kept 200.", counted(_shown(lambda n: [[_tool(name)] for name in names(n)]), PREFIX)),
    Edge("bytes in a tool's name", 64, "shortened to 64.", _name),
    Edge("tokens in a description", 1000, "kept 1000.", counted(_description, tokens(1))),
    Edge("images in a result", 8, "cannot be shown", _images),
    Edge("seconds that a caller waits", 3600, "from 0 to 3600", _wait_seconds),
]
