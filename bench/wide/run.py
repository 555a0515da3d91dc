"""Times each feature through each interface, at the usual size and at ten times it. Needs Linux."""

from __future__ import annotations

import argparse
import random
import tempfile
from pathlib import Path

from cases import CASES
from world import World


def measure(name: str, scale: int, seed: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory(prefix="workdsh-bench-") as folder:
        world = World(Path(folder).resolve(), seed)
        try:
            return dict(CASES[name](world, scale))
        finally:
            world.model.shutdown()


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("cases", nargs="*", help=f"default: all of {', '.join(CASES)}")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="default: new")
    options = parser.parse_args()
    if unknown := set(options.cases) - set(CASES):
        parser.error(f"no such case: {', '.join(unknown)}")
    print(f"| ms, seed {options.seed} | usual | ten times | growth |\n|---|--:|--:|--:|")
    for name in options.cases or CASES:
        usual, large = (measure(name, scale, options.seed) for scale in (1, 10))
        print(f"| **{CASES[name].__doc__}** | | | |")
        for label, value in usual.items():
            growth = f"{large[label] / value:.1f}x" if value else ""
            print(f"| {label} | {figure(value)} | {figure(large[label])} | {growth} |", flush=True)


if __name__ == "__main__":
    main()
