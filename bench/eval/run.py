"""Runs the tasks of tasks.toml on the configured model, each in a fresh project and home.

A task's check runs what the model wrote, outside the sandbox.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path


@dataclass(frozen=True)
class Task:
    name: str
    prompt: str
    check: str  # a shell script; the agent's answer is in $ANSWER
    solution: str  # a shell script that does the work and prints the answer
    files: dict[str, str] = field(default_factory=dict)
    follows: str | None = None  # an earlier task, in whose project this one is set


@dataclass(frozen=True)
class Result:
    passed: bool
    rounds: int
    tokens: int
    model: str

    def __str__(self) -> str:
        return f"{'pass' if self.passed else 'fail'} | {self.rounds} | {self.tokens}"


@dataclass(frozen=True)
class Project:
    root: Path
    env: dict[str, str]

    def add(self, files: dict[str, str]) -> None:
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_text(text, encoding="utf-8")

    def run(self, *command: str, answer: str = "") -> subprocess.CompletedProcess[str]:
        return subprocess.run(
            command,
            cwd=self.root,
            env=self.env | {"ANSWER": answer},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )

    def passes(self, task: Task, answer: str) -> bool:
        return self.run("timeout", "60", "sh", "-ec", task.check, answer=answer).returncode == 0

    def solve(self, task: Task) -> str:
        return self.run("sh", "-ec", task.solution).stdout

    def attempt(self, task: Task, log: Path | None, forge: bool, rounds: int) -> Result:
        settings = {"maxRounds": rounds} | ({} if forge else {"forge": {"enabled": False}})
        self.add(task.files | {".dsh/config.json": json.dumps(settings)})
        done = self.run(os.environ["WORKDSH_BIN"], "run", task.prompt, "--json")
        if not done.stdout:
            sys.exit(done.stderr)
        if log:
            (log / f"{task.name}{'' if forge else '.no-forge'}.jsonl").write_text(done.stdout)
        events = {event["type"]: event for event in map(json.loads, done.stdout.splitlines())}
        end = events["turn_ended"]
        if end["outcome"] == "failed" and "reply" not in events and "retrying" not in events:
            sys.exit(end["text"])  # the model was never reached, which says nothing about it
        tokens = end["usage"]["input"] + end["usage"]["output"]
        model = events.get("turn_started", {}).get("model", "")
        return Result(self.passes(task, end["text"]), end["rounds"], tokens, model)


@contextmanager
def fresh_project() -> Iterator[Project]:
    with tempfile.TemporaryDirectory(prefix="workdsh-eval-") as folder:
        root, home = Path(folder, "project"), Path(folder, "home")
        root.mkdir()
        home.mkdir()
        env = os.environ | {"HOME": str(home), "PYTHONDONTWRITEBYTECODE": "1"}
        if (config := Path.home() / ".workdsh/config.json").exists():
            env.setdefault("WORKDSH_CONFIG", str(config))
        project = Project(root, env)
        project.run("git", "init")
        yield project


def chains(tasks: list[Task]) -> Iterator[list[Task]]:
    """Each task that stands alone, with the one that follows it, if any."""
    for first in tasks:
        if not first.follows:
            yield [first, *(task for task in tasks if task.follows == first.name)]


def verify(tasks: list[Task]) -> None:
    """Every check must fail before the work and pass after it."""
    for chain in chains(tasks):
        with fresh_project() as project:
            for task in chain:
                project.add(task.files)
                if project.passes(task, "") or not project.passes(task, project.solve(task)):
                    sys.exit(f"The check of {task.name} does not tell done from not done.")
    print(f"The checks of {len(tasks)} tasks fail before the work and pass after it.")


def evaluate(tasks: list[Task], log: Path | None, rounds: int) -> None:
    results: list[Result] = []
    print("| task | result | rounds | tokens |\n|---|---|---|---|", flush=True)
    for first, *followers in chains(tasks):
        with fresh_project() as project:
            results.append(project.attempt(first, log, True, rounds))
            print(f"| {first.name} | {results[-1]} |", flush=True)
            for task in followers:
                # Both tries start from the files that the first task left. Only one has its knowledge.
                with fresh_project() as twin:
                    project.run("cp", "-R", ".", str(twin.root))
                    without = twin.attempt(task, log, False, rounds)
                project.run(os.environ["WORKDSH_BIN"], "forge", "run")
                pages = len(list(project.root.glob(".dsh/knowledge-forge/wiki/pages/*.md")))
                results.append(project.attempt(task, log, True, rounds))
                print(f"| {task.name}, forge on ({pages} in the wiki) | {results[-1]} |")
                print(f"| {task.name}, forge off | {without} |", flush=True)
    passed = sum(result.passed for result in results)
    print(
        f"\n{results[0].model}: {passed} of {len(results)} tasks passed, in "
        f"{sum(r.rounds for r in results)} rounds and {sum(r.tokens for r in results)} tokens."
    )


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/eval", description=__doc__)
    parser.add_argument("names", nargs="*", help="tasks to run, with their followers; default: all")
    parser.add_argument("--rounds", type=int, default=25, help="the most for one task")
    parser.add_argument("--log", type=Path, metavar="FOLDER", help="keep each task's events there")
    parser.add_argument("--verify", action="store_true", help="test the checks, with no model")
    options = parser.parse_args()
    table = tomllib.loads(Path(__file__).with_name("tasks.toml").read_text(encoding="utf-8"))
    if unknown := set(options.names) - set(table):
        parser.error(f"no such task: {', '.join(unknown)}")
    tasks = [Task(name, **fields) for name, fields in table.items()]
    tasks = [t for t in tasks if not options.names or (t.follows or t.name) in options.names]
    if options.log:
        options.log.mkdir(parents=True, exist_ok=True)
    if options.verify:
        verify(tasks)
    else:
        evaluate(tasks, options.log, options.rounds)


if __name__ == "__main__":
    main()
