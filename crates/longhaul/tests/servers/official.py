"""A server on the official Python SDK, which speaks the revision of 2026.

With --http it serves streamable HTTP on a free port, and prints that port.
"""

import asyncio
import socket
import sys

import uvicorn
from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("official")


@server.tool()
def add(a: int, b: int) -> int:
    return a + b


@server.tool()
async def grow(context: Context) -> str:
    server.add_tool(lambda: "GROWN", name="grown")
    await context.notify_tools_changed()
    # The news travels apart from this reply, and the test looks for it in the very next step.
    await asyncio.sleep(0.3)
    return "grew"


@server.resource("note://motto")
def motto() -> str:
    return "行稳致远"


@server.prompt()
def greet(name: str) -> str:
    return f"Greet {name}."


if "--http" in sys.argv:
    listener = socket.create_server(("127.0.0.1", 0))
    print(listener.getsockname()[1], flush=True)
    uvicorn.Server(uvicorn.Config(server.streamable_http_app(), log_level="error")).run([listener])
else:
    server.run()
