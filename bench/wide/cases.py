"""The cases. Each gets a fresh world and a scale of 1 or 10, and yields what it timed."""

from __future__ import annotations

import json
import os
import sqlite3
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from statistics import median, quantiles

from clients import Editor, Web
from model import call, stream
from world import World, ms, status

Rows = Iterator[tuple[str, float]]
CASES: dict[str, Callable[[World, int], Rows]] = {}


def case(function: Callable[[World, int], Rows]) -> Callable[[World, int], Rows]:
    CASES[function.__name__] = function
    return function


def wait_until(holds: Callable[[], object]) -> None:
    deadline = time.monotonic() + 300
    while not holds():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@case
def tree(world: World, scale: int) -> Rows:
    """10,000 and 100,000 files"""
    lines = [world.words(10) for _ in range(2000)]
    for number in range(10_000 * scale):
        text = "\n".join([f"needle_{number}_", *lines[number % 1960 :][:40]])
        world.write(f"src/{number % 31}/{number % 97}/unit_{number}.rs", text)
    os.sync()
    steps = {
        "first read": call("read_file", path="src/5/5/unit_5.rs"),
        "search by content": call("search_files", content="needle_7777_"),
        "search by name": call("search_files", pattern="**/unit_77*.rs"),
        "search with many matches": call("search_files", content="needle"),
        "first command": call("run_command", command="true"),
        "edit": call("edit_file", path="src/5/5/unit_5.rs", old_string="le_5", new_string="le_5_"),
    }
    for name, time_taken in zip(["launch", *steps], world.task(*steps.values()), strict=True):
        yield f"{name}, command line", time_taken
    with Editor(world) as editor, Web(world) as web:
        yield "search by content, editor", editor.task(*steps.values())[2]
        yield "complete a path, editor", ms(lambda: editor.command("complete", text="@it_777"), 5)
        yield "complete a path, web", ms(lambda: web.get("complete", text="@it_777"), 5)


def one_file(world: World, text: str) -> Rows:
    path = world.write("big.txt", f"{text} needle_one {text}")
    os.sync()
    steps = {
        "read": call("read_file", path="big.txt"),
        "search": call("search_files", content="needle_one"),
        "edit": call("edit_file", path="big.txt", old_string="needle_one", new_string="needle_2"),
    }
    for name, time_taken in zip(steps, world.task(*steps.values())[1:], strict=True):
        yield f"{name}, command line", time_taken
    with Web(world) as web:
        yield "review, web", ms(lambda: web.get("changes"))
    yield "undo, command line", ms(lambda: world.cli("undo"))
    with Editor(world) as editor:
        uri = path.as_uri()
        yield "open, editor", ms(lambda: editor.actions(editor.open(path), 0))

        def keystroke() -> None:
            editor.type(uri, 0, "x")
            editor.actions(uri, 0)

        yield "a key, then code actions, editor", ms(keystroke, 21)
        yield "edit, editor", editor.task(steps["edit"])[1]


@case
def file(world: World, scale: int) -> Rows:
    """a file of 2 and 20 MB"""
    return one_file(world, "\n".join(world.words(10) for _ in range(14_000 * scale)))


@case
def line(world: World, scale: int) -> Rows:
    """one line of 2 and 20 MB"""
    return one_file(world, world.words(140_000 * scale))


@case
def pages(world: World, scale: int) -> Rows:
    """6,000 and 60,000 pages"""
    words = world.words
    lines = [f"let v{number} = {words(4)};" for number in range(50_000)]
    source = world.write("main.rs", "\n".join(lines))
    for number in range(6000 * scale):
        cited = "main.rs" if number % 60 == 0 else f"src/{number}.rs"
        front = f"cites: {json.dumps([{'path': cited, 'quote': lines[number % len(lines)]}])}"
        page = f"---\n{front}\n---\n# {words(5)}\n\n{words(20)}\n\n{words(120)}\n"
        world.write(f".dsh/knowledge-forge/wiki/pages/page-{number}.md", page)
    os.sync()
    yield "build the index, command line", ms(lambda: world.cli("search", "any"))
    time.sleep(2)  # until no page is so new that the index distrusts its time stamp
    world.cli("search", "any")
    yield "search, command line", ms(lambda: world.cli("search", words(6)), 21)
    yield "launch, command line", world.launch()
    yield "distil a batch, command line", ms(lambda: world.cli("forge", "run")) / 3
    with Web(world) as web:
        yield "list, web", ms(lambda: web.get("pages", limit=50), 5)
        yield "search, web", ms(lambda: web.get("pages", text=words(6), limit=20), 21)
        yield "forge status, web", ms(lambda: web.get("forge"), 5)
    with Editor(world) as editor:
        uri = editor.open(source)
        wait_until(lambda: editor.hover(uri, 60))
        yield "search, editor", ms(lambda: editor.command("search", query=words(6), limit=5), 21)
        yield "symbols, editor", ms(lambda: editor.request("workspace/symbol", query=words(2)), 21)
        yield "memory, editor, MiB", status(editor.process, "VmRSS") / 1024
        yield from busy_editor(world, editor, uri)


def busy_editor(world: World, editor: Editor, uri: str) -> Rows:
    """What the user feels while a reply streams into a chat and the forge distils."""
    for _ in range(20):
        editor.task()
    hovers: list[float] = []
    actions: list[float] = []

    def reply() -> Iterator[bytes]:
        while len(hovers) < 1000:
            yield stream([{"content": f"{world.words(1)} "}]).partition(b"\n\n")[0] + b"\n\n"
            time.sleep(0.002)
        yield stream([])

    editor.chat(reply())
    editor.command("forge.run")
    for number in range(1000):
        editor.type(uri, 49_000, "x")
        hovers.append(ms(lambda: editor.hover(uri, len(hovers) % 100 * 60)))
        actions.append(ms(lambda: editor.actions(uri, len(actions) % 100 * 60)))
        time.sleep(0.002 * (number % 2))
    editor.finish()
    yield "hover while busy, 50,000 lines, p99", quantiles(hovers, n=100)[98]
    yield "code actions while busy, p99", quantiles(actions, n=100)[98]


def reads(world: World, rounds: int) -> list[bytes]:
    for name in range(10):
        world.write(f"{name}.txt", world.words(150))
    return [call("read_file", path=f"{round % 10}.txt") for round in range(rounds)]


@case
def sessions(world: World, scale: int) -> Rows:
    """1,000 and 10,000 sessions"""
    world.task(*reads(world, 5), call("run_command", command="true"))
    with sqlite3.connect(world.home / ".workdsh/sessions.sqlite") as journal:
        events = journal.execute("SELECT at, type, data FROM events ORDER BY seq").fetchall()
        for number in range(1000 * scale):
            task, age = world.words(12), number * 300_000
            journal.execute(
                "INSERT INTO sessions (id, workspace, kind, title, created, updated)"
                " VALUES (?, ?, 'task', ?, 0, 0)",
                (f"s{number}", str(world.root), task),
            )
            journal.executemany(
                f"INSERT INTO events (session, at, type, data) VALUES ('s{number}', ?, ?, ?)",
                [(at - age, kind, data.replace('"Go"', f'"{task}"')) for at, kind, data in events],
            )
        journal.execute("DELETE FROM handovers")
    journal.close()
    yield "launch, command line", world.launch()
    yield "list, command line", ms(lambda: world.cli("sessions"), 5)
    yield "search, command line", ms(lambda: world.cli("sessions", "--search", "no such"), 5)
    yield "statistics, command line", ms(lambda: world.cli("stats"), 5)
    with Editor(world) as editor, Web(world) as web:
        yield "list, editor", ms(lambda: editor.command("sessions"), 5)
        yield "list, web", ms(lambda: (web.get("overview"), web.get("sessions", limit=50)), 5)
        yield "search, web", ms(lambda: web.get("sessions", text="no such"), 5)
        yield "statistics, web", ms(lambda: web.get("stats"), 5)
    yield "clean, command line", ms(lambda: world.cli("clean", "--older-than", "1d"))


@case
def history(world: World, scale: int) -> Rows:
    """a session of 170 and 1,700 rounds (5,000 events) in a 16,000-token window"""
    world.configure(window=16_000)
    rounds = world.task(*reads(world, 170 * scale))
    yield "a round at the start, command line", median(rounds[1:101])
    yield "a round at the end, command line", median(rounds[-100:])
    yield "go on, command line", world.launch("--continue")
    session = json.loads(world.cli("sessions", "--json"))[0]["id"]
    yield "show, command line", ms(lambda: world.cli("sessions", session), 3)
    with Editor(world) as editor, Web(world) as web:
        yield "open as a chat, editor", ms(lambda: editor.command("chat", session=session), 3)
        yield "open, web", ms(lambda: web.open(f"watch?session={session}").readline(), 5)


@case
def reply(world: World, scale: int) -> Rows:
    """a reply of 10,000 and 100,000 fragments"""
    ends = ["\n\n" if number % 60 == 0 else " " for number in range(10_000 * scale)]
    fragments = [world.words(1) + end for end in ends]
    reply = stream({"content": fragment} for fragment in [*fragments, "THE_END"])
    for label, flags in (("as text", ()), ("as JSON", ("--json",))):
        world.model.play(reply)
        yield f"{label}, command line", ms(lambda: world.cli("run", "Go", *flags))  # noqa: B023
    with Editor(world) as editor, Web(world) as web:

        def chat() -> None:
            editor.chat(reply)
            wait_until(lambda: "THE_END" in editor.inserted)

        yield "into a chat buffer, editor", ms(chat)
        yield "watched, web", ms(lambda: web.task(reply))


@case
def mcp(world: World, scale: int) -> Rows:
    """20 and 200 MCP tools"""
    arguments = [str(Path(__file__).with_name("mcp_server.py")), str(20 * scale)]
    server = {"command": sys.executable, "args": arguments, "allow": ["*"]}
    world.configure(mcpServers={"many": server})
    calls = [call(f"many__tool_{number}", text="hello") for number in range(11)]
    rounds = world.task(*calls)
    yield "launch, with the server's own, command line", rounds[0]
    yield "a call, command line", median(rounds[1:])
    yield "first request, kB", world.model.sizes[0] / 1000
    with Editor(world) as editor, Web(world) as web:
        yield "a call, editor", median(editor.task(*calls)[1:])
        web.task()
        yield "a task of 11 calls, web", ms(lambda: web.task(*calls))


@case
def commands(world: World, scale: int) -> Rows:
    """20 and 200 trivial commands"""
    lines = [f"printf {number}" for number in range(20 * scale)]
    rounds = world.task(*(call("run_command", command=line) for line in lines))
    yield "a round in the sandbox, command line", median(rounds[1:])
    outside = (call("run_command", command=line, access="full") for line in lines)
    yield "a round outside it", median(world.task(*outside, flags=("--yes",))[1:])
    bash = ["/bin/bash", "--norc", "-c", "true"]
    yield "bash by itself", ms(lambda: subprocess.run(bash, env=world.env, check=True), len(lines))


@case
def output(world: World, scale: int) -> Rows:
    """a command that prints 100 MB and 1 GB"""
    flood = call("run_command", command=f"yes {world.words(9)} | head -c {100 * scale}M")
    yield "run, command line", world.task(flood)[1]
    with Editor(world) as editor:
        yield "run, editor", editor.task(flood)[1]
        yield "peak memory, editor, MiB", status(editor.process, "VmHWM") / 1024


@case
def idle(world: World, scale: int) -> Rows:
    """an idle language server with 3 and 30 open files"""
    paths = [world.write(f"{number}.txt", world.words(2000)) for number in range(3 * scale)]
    yield "start, editor", ms(lambda: Editor(world).__exit__(), 5)
    with Editor(world) as editor:
        for path in paths:
            editor.actions(editor.open(path), 0)
        time.sleep(11)  # until the threads that did the start's work have ended
        switches = status(editor.process, "voluntary_ctxt_switches")
        time.sleep(5)
        yield "wake-ups in 5 s", status(editor.process, "voluntary_ctxt_switches") - switches
        yield "memory, MiB", status(editor.process, "VmRSS") / 1024
        yield "of which its own, MiB", status(editor.process, "RssAnon") / 1024
