"""Time what users wait for, in new processes, beside a checkout of release 1.0.0. It prints a Markdown table.

git worktree add ../release cd83517 && pip install clevercsv && python benchmarks/beside_release.py ../release
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RELEASED_AGENTS = "ftm,ftrho,ftmtrho,etc,etc-blind,adaptive,ppo,oracle,constant,random"
FIRST_STEP = (
    "import gymnasium as g; e = g.make('brokerage_gym:BrokerageRL-twobit-{}'); e.reset(); e.step([0.5])"
)
PRIOR = """
import time, gymnasium, numpy as np, brokerage_gym as bg
edges = np.linspace(0, 1, 33)
envs = gymnasium.make_vec("BrokerageEnv-full", {count}, market=lambda rng: {market})
envs.reset(seed=0)
start = time.perf_counter()
envs.reset(), envs.reset()
print((time.perf_counter() - start) / 2 / {count})
"""
BETA = PRIOR.format(count=64, market="bg.Market.beta(*rng.uniform(1, 8, 2))")
HISTOGRAM = PRIOR.format(
    count=8192, market="bg.Market.piecewise(edges, (h := rng.random(32)) / h.sum() * 32)"
)
COMPARE, BENCHMARK = (["-m", "brokerage_gym", name, "--out", "out"] for name in ("compare", "benchmark"))
# Each has our arguments, the release's, whether the cache is empty, and the target for our share of its time.
ROWS = {
    "first `compare`": (COMPARE, COMPARE, True, 1 / 2),
    "first step of a v0 ID": (["-c", FIRST_STEP.format("v0")],) * 2 + (True, 1 / 2),
    "first step of a v1 ID": (["-c", FIRST_STEP.format("v1")], ["-c", FIRST_STEP.format("v0")], True, 1 / 3),
    "`benchmark --suite v1`": (
        [*BENCHMARK, "--suite", "v1", "--agents", RELEASED_AGENTS],
        BENCHMARK,
        False,
        1 / 4,
    ),
    "a market from a prior that calls `Market.beta`": (["-c", BETA], ["-c", BETA], False, 1 / 10),
    "a market from a prior that calls `Market.piecewise`": (
        ["-c", HISTOGRAM],
        ["-c", HISTOGRAM],
        False,
        1 / 3,
    ),
}


def seconds(checkout: Path, arguments: list[str], cache: str | None) -> float:
    """The time that the process prints, or else its own."""
    with tempfile.TemporaryDirectory() as folder:
        variables = {**os.environ, "PYTHONPATH": str(checkout), "NUMBA_CACHE_DIR": cache or f"{folder}/cache"}
        start = time.perf_counter()
        printed = subprocess.run(
            [sys.executable, *arguments], cwd=folder, env=variables, check=True, capture_output=True
        ).stdout
        return float(printed) if printed[:1].isdigit() else time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", type=Path)
    parser.add_argument("--only", default="", help="run the rows whose names hold this text")
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    checkouts = Path(__file__).resolve().parents[1], arguments.release.resolve()
    print("| interface | ours | 1.0.0 | ratio | target |\n| --- | --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as cache:
        for name, (*commands, is_cold, target) in ROWS.items():
            if arguments.only not in name:
                continue
            sides = list(zip(checkouts, commands, strict=True))
            for checkout, command in [] if is_cold else sides:
                seconds(checkout, [*command, "--quick"], cache)
            laps = [
                [seconds(*side, None if is_cold else cache) for side in sides]
                for _ in range(arguments.repeats)
            ]
            ours, theirs = map(statistics.median, zip(*laps, strict=True))
            verdict = f"≤ {target:.2g}" + " **missed**" * (ours > target * theirs)
            print(f"| {name} | {ours:.3g} s | {theirs:.3g} s | {ours / theirs:.2f} | {verdict} |", flush=True)


if __name__ == "__main__":
    main()
