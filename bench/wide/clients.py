"""The two other interfaces: an editor with a plugin, and the web page's API."""

from __future__ import annotations

import http.client
import json
import queue
import subprocess
import threading
import time
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any, Self
from urllib.parse import parse_qs, urlencode, urlsplit

from world import World, check_calls, rounds

Json = dict[str, Any]
PATIENCE = 300


class Editor:
    """It keeps no text: an edit goes back to the server as the change that it makes."""

    def __init__(self, world: World) -> None:
        self.world, self.ids, self.writing = world, count(1), threading.Lock()
        self.answers: queue.Queue[Json] = queue.Queue()
        self.events: queue.Queue[Json] = queue.Queue()
        self.inserted = ""  # the end of the latest edit
        self.process = world.start("lsp", stdin=subprocess.PIPE)
        threading.Thread(target=self.listen, daemon=True).start()
        plugin = {"experimental": {"workdsh": {"events": True, "files": True, "chat": True}}}
        self.request("initialize", rootUri=world.root.as_uri(), capabilities=plugin)
        self.notify("initialized")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def send(self, **message: object) -> None:
        body = json.dumps({"jsonrpc": "2.0"} | message).encode()
        assert self.process.stdin
        with self.writing:
            self.process.stdin.write(b"Content-Length: %d\r\n\r\n" % len(body) + body)
            self.process.stdin.flush()

    def notify(self, method: str, **params: object) -> None:
        self.send(method=method, params=params)

    def request(self, method: str, **params: object) -> Any:
        self.send(id=next(self.ids), method=method, params=params)
        answer = self.answers.get(timeout=PATIENCE)
        assert "error" not in answer, answer
        return answer["result"]

    def command(self, name: str, **argument: object) -> Any:
        command = f"workdsh.{name}"
        return self.request("workspace/executeCommand", command=command, arguments=[argument])

    def open(self, path: Path) -> str:
        document = {"uri": path.as_uri(), "languageId": "text", "version": next(self.ids)}
        self.notify("textDocument/didOpen", textDocument=document | {"text": path.read_text()})
        return path.as_uri()

    def change(self, uri: str, changes: list[Json]) -> None:
        document = {"uri": uri, "version": next(self.ids)}
        self.notify("textDocument/didChange", textDocument=document, contentChanges=changes)

    def type(self, uri: str, line: int, text: str) -> None:
        self.change(uri, [{"range": point(line), "text": text}])

    def actions(self, uri: str, line: int) -> Any:
        place = {"textDocument": {"uri": uri}, "range": point(line)}
        return self.request("textDocument/codeAction", **place, context={"diagnostics": []})

    def hover(self, uri: str, line: int) -> Any:
        place = {"textDocument": {"uri": uri}, "position": point(line)["start"]}
        return self.request("textDocument/hover", **place)

    def chat(self, *replies: Iterable[bytes] | bytes) -> None:
        """Sends a message from a new chat file."""
        self.world.model.play(*replies)
        path = Path(urlsplit(self.command("chat", show=False)["uri"]).path)
        self.type(self.open(path), path.read_text().count("\n") - 1, "Go")
        self.command("chat", send=path.as_uri())

    def finish(self) -> list[Json]:
        """The events up to the end of the turn."""
        events = [self.events.get(timeout=PATIENCE)]
        while events[-1]["type"] != "turn_ended":
            events.append(self.events.get(timeout=PATIENCE))
        return events

    def task(self, *calls: bytes) -> list[float]:
        self.world.model.play(*calls)
        began = time.perf_counter()
        self.command("run", task="Go")
        check_calls(self.finish(), len(calls))
        return rounds(began, self.world.model)

    def listen(self) -> None:
        pipe = self.process.stdout
        assert pipe
        while header := pipe.readline():
            pipe.readline()
            message = json.loads(pipe.read(int(header.split()[1])))
            if "method" not in message:
                self.answers.put(message)
            elif "id" in message:
                self.send(id=message["id"], result=self.serve(message["method"], message["params"]))
            elif message["method"] == "workdsh/event":
                self.events.put(message["params"])

    def serve(self, method: str, params: Json) -> object:
        if method == "workspace/applyEdit":
            [change] = params["edit"]["documentChanges"]
            edits = [{"range": edit["range"], "text": edit["newText"]} for edit in change["edits"]]
            self.change(change["textDocument"]["uri"], edits[::-1])
            self.inserted = (self.inserted + edits[-1]["text"])[-1000:]
            return {"applied": True}
        if method == "workdsh/save":
            for uri in params["uris"]:
                self.notify("textDocument/didSave", textDocument={"uri": uri})
            return {"failed": []}
        return [] if method == "workdsh/diagnostics" else None


def point(line: int) -> Json:
    place = {"line": line, "character": 0}
    return {"start": place, "end": place}


class Web:
    def __init__(self, world: World) -> None:
        self.world, self.process = world, world.start("web", "--port", "0")
        assert self.process.stdout
        address = urlsplit(self.process.stdout.readline().decode().strip())
        self.host, token = address.netloc, parse_qs(address.query)["token"][0]
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.process.wait()

    def open(self, path: str, body: Json | None = None) -> http.client.HTTPResponse:
        connection = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        method, text = ("POST", json.dumps(body)) if body else ("GET", None)
        connection.request(method, f"/api/{path}", text, self.headers)
        response = connection.getresponse()
        assert response.status == 200, response.read()
        return response

    def get(self, path: str, **query: object) -> Any:
        return json.load(self.open(f"{path}?{urlencode(query)}"))

    def task(self, *replies: bytes) -> None:
        """Starts a task, and watches it to its end as the page does."""
        self.world.model.play(*replies)
        session = json.load(self.open("submit", {"text": "Go"}))["session"]
        with self.open(f"watch?session={session}") as frames:
            assert any(b'"turn_ended"' in frame for frame in frames)
