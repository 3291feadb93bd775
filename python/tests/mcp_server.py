"""An MCP server with one tool, which greets its arguments with the word in GREETING."""

import json
import os
import sys

TOOL = {"name": "greet", "description": "Greets.", "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    message = json.loads(line)
    names = (message.get("params") or {}).get("arguments", {}).values()
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "greeter", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": " ".join([os.environ["GREETING"], *names])}]},
    }
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
