"""An MCP server on stdio with as many tools as its argument says. Each repeats its text."""

import json
import sys
from typing import Any

SCHEMA = {"type": "object", "properties": {"text": {"type": "string", "description": "Any text"}}}
ABOUT = "Repeats the text that it is given, and is described at the length of a real tool. " * 3


def answer(method: str, params: dict[str, Any]) -> dict[str, Any]:
    if method == "initialize":
        me = {"serverInfo": {"name": "many", "version": "1"}, "capabilities": {"tools": {}}}
        return {"result": me | {"protocolVersion": "2025-06-18"}}
    if method == "tools/list":
        names = (f"tool_{number}" for number in range(int(sys.argv[1])))
        tools = [{"name": name, "description": ABOUT, "inputSchema": SCHEMA} for name in names]
        return {"result": {"tools": tools}}
    if method == "tools/call":
        return {"result": {"content": [{"type": "text", "text": params["arguments"]["text"]}]}}
    return {"error": {"code": -32601, "message": "Method not found"}}


for request in map(json.loads, sys.stdin):
    if "id" in request:
        body = answer(request["method"], request.get("params", {}))
        print(json.dumps({"jsonrpc": "2.0", "id": request["id"]} | body), flush=True)
