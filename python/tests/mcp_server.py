"""An MCP server with one tool, which greets with the word in GREETING."""

import json
import os
import sys

TOOL = {"name": "greet", "description": "Greets.", "inputSchema": {"type": "object", "properties": {}}}

for line in sys.stdin:
    message = json.loads(line)
    results = {
        "initialize": {
            "protocolVersion": "2025-06-18",
            "capabilities": {"tools": {}},
            "serverInfo": {"name": "greeter", "version": "1"},
        },
        "tools/list": {"tools": [TOOL]},
        "tools/call": {"content": [{"type": "text", "text": os.environ["GREETING"]}]},
    }
    if "id" in message:
        result = results.get(message["method"])
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown method"}}
        print(json.dumps({"jsonrpc": "2.0", "id": message["id"], **outcome}), flush=True)
