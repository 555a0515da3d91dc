"""A scripted model that answers at once, and notes when each request came."""

from __future__ import annotations

import json
import threading
import time
from collections import deque
from collections.abc import Iterable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

CALL_IDS = count()


def stream(deltas: Iterable[dict[str, Any]], finish: str = "stop") -> bytes:
    choices = [{"delta": delta} for delta in deltas] + [{"delta": {}, "finish_reason": finish}]
    events = "".join(f"data: {json.dumps({'choices': [choice]})}\n\n" for choice in choices)
    return f"{events}data: [DONE]\n\n".encode()


def text(content: str) -> bytes:
    return stream([{"content": content}])


def call(tool: str, **arguments: object) -> bytes:
    function = {"name": tool, "arguments": json.dumps(arguments)}
    calls = [{"index": 0, "id": f"call_{next(CALL_IDS)}", "function": function}]
    return stream([{"tool_calls": calls}], "tool_calls")


def side_reply(body: bytes) -> bytes:
    """A page for each of the forge's batches, and a line for each summary."""
    last = json.loads(body)["messages"][-1]["content"]
    if not last.startswith("{"):
        return text("Some files were read.")
    events = [event["id"] for event in json.loads(last)["events"]]
    page = {"id": f"case-{next(CALL_IDS)}", "title": "A case", "summary": "What was done."}
    return text(json.dumps({"results": [{"events": events, "action": "wiki"} | page]}))


class Model(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}/v1"
        self.script: deque[Iterable[bytes] | bytes] = deque()
        self.arrivals: list[float] = []
        self.sizes: list[int] = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def play(self, *replies: Iterable[bytes] | bytes) -> None:
        """After these, every request gets "Done." A reply in pieces is sent as they come."""
        self.script, self.arrivals, self.sizes = deque(replies), [], []

    def handle_error(self, request: object, client_address: object) -> None:
        """An agent that exits resets its connections."""


class Handler(BaseHTTPRequestHandler):
    server: Model
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        model, body = self.server, self.rfile.read(int(self.headers["Content-Length"]))
        reply: Iterable[bytes] | bytes
        if b'"tools":[' in body:
            model.arrivals.append(time.perf_counter())
            model.sizes.append(len(body))
            reply = model.script.popleft() if model.script else text("Done.")
        else:
            reply = side_reply(body)
        head = b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\n"
        if isinstance(reply, bytes):
            self.wfile.write(head + b"Content-Length: %d\r\n\r\n" % len(reply) + reply)
        else:
            self.wfile.write(head + b"Connection: close\r\n\r\n")
            self.wfile.writelines(reply)
            self.close_connection = True
