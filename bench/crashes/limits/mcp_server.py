"""An MCP server on standard streams. Its argument is a JSON file with `pages` of tools, and the `content` of any call."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    offer = json.loads(Path(sys.argv[1]).read_text())
    for line in sys.stdin:
        request = json.loads(line)
        answer: dict[str, object]
        match request.get("method"):
            case "initialize":
                about = {"name": "sized", "version": "1"}
                answer = {
                    "result": {"protocolVersion": "2024-11-05", "capabilities": {"tools": {}}, "serverInfo": about}
                }
            case "tools/list":
                page = int((request.get("params") or {}).get("cursor") or 0)
                more = {"nextCursor": str(page + 1)} if page + 1 < len(offer["pages"]) else {}
                answer = {"result": {"tools": offer["pages"][page], **more}}
            case "tools/call":
                answer = {"result": {"content": offer["content"]}}
            case _:
                answer = {"error": {"code": -32601, "message": "Method not found"}}
        if "id" in request:
            print(json.dumps({"jsonrpc": "2.0", "id": request["id"], **answer}), flush=True)
