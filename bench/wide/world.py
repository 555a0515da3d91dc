"""A fresh home and project, and the command line in it."""

from __future__ import annotations

import json
import os
import random
import string
import subprocess
import time
from collections.abc import Callable
from itertools import accumulate, pairwise
from pathlib import Path
from statistics import median
from typing import Any

from model import Model


def ms(work: Callable[[], object], runs: int = 1) -> float:
    """The median wall time."""
    times = []
    for _ in range(runs):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) * 1000)
    return median(times)


class Words:
    """A made-up language whose words are as unevenly common as a real one's."""

    def __init__(self, rng: random.Random) -> None:
        self.rng = rng
        letters = string.ascii_lowercase
        self.words = ["".join(rng.choices(letters, k=rng.randint(3, 9))) for _ in range(30_000)]
        self.weights = list(accumulate(1 / (rank + 10) for rank in range(len(self.words))))

    def __call__(self, length: int) -> str:
        return " ".join(self.rng.choices(self.words, cum_weights=self.weights, k=length))


class World:
    def __init__(self, folder: Path, seed: int) -> None:
        self.root, self.home, self.model = folder / "project", folder / "home", Model()
        self.words = Words(random.Random(seed))
        self.env = {"HOME": str(self.home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}
        (self.root / ".git").mkdir(parents=True)
        self.configure()

    def configure(self, window: int = 128_000, **more: object) -> None:
        model = {"provider": "openai", "baseUrl": self.model.url, "name": "scripted"}
        settings = {"model": model | {"contextWindow": window}, "maxRounds": 100_000} | more
        self.write(self.home / ".workdsh/config.json", json.dumps(settings))

    def write(self, name: str | Path, text: str) -> Path:
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        return path

    def start(self, *arguments: str, stdin: int = subprocess.DEVNULL) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [os.environ["WORKDSH_BIN"], *arguments],
            cwd=self.root,
            env=self.env,
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )

    def cli(self, *arguments: str) -> bytes:
        with self.start(*arguments) as process:
            output = process.communicate()[0]
        assert process.returncode == 0, (arguments, output[-1000:])
        return output

    def task(self, *calls: bytes, flags: tuple[str, ...] = ()) -> list[float]:
        """Milliseconds to the first request, and then for the round of each call."""
        self.model.play(*calls)
        began = time.perf_counter()
        output = self.cli("run", "Go", "--json", *flags)
        check_calls([json.loads(line) for line in output.splitlines()], len(calls))
        return rounds(began, self.model)

    def launch(self, *flags: str) -> float:
        return median(self.task(flags=flags)[0] for _ in range(3))


def rounds(began: float, model: Model) -> list[float]:
    return [(later - earlier) * 1000 for earlier, later in pairwise([began, *model.arrivals])]


def check_calls(events: list[dict[str, Any]], expected: int) -> None:
    """A timing counts only if the work was done."""
    finished = [event for event in events if event["type"] == "tool_finished"]
    failed = [event for event in finished if event["status"] != "ok"]
    assert len(finished) == expected and not failed, failed or events[-1]


def status(process: subprocess.Popen[bytes], field: str) -> int:
    """A number from /proc, summed over the threads unless it is a size."""
    files = Path(f"/proc/{process.pid}").glob("status" if field[0].isupper() else "task/*/status")
    lines = (line for file in files for line in file.read_text().splitlines())
    return sum(int(line.split()[1]) for line in lines if line.startswith(f"{field}:"))
