"""`tracking` and `contextual` beside rivals that are tuned in hindsight for each family and horizon.

python benchmarks/moving.py drift|contexts|still|growth
python benchmarks/moving.py data --sales king-county.csv --prices brent.csv
"""

import argparse
import itertools
import math
import re
from pathlib import Path

import numpy as np
from regret import SEED, UNSEEN, show

import brokerage_gym as bg
from brokerage_gym.evaluation.statistics import paired_ratios
from brokerage_gym.markets import CONTEXT_PRIORS, DRIFT_PRIORS

RUNS = {1000: 512, 10_000: 256}


def settings(name: str, horizon: int, has_contexts: bool) -> list[dict]:
    root = math.sqrt(horizon)
    if name == "discounted":
        return [{"discount": 1 - 1 / (share * root)} for share in np.geomspace(0.05, 3, 19)]
    if name == "etc-restart":
        intervals = [math.ceil(share * root) for share in np.geomspace(2, 32, 9)]
        return [
            {"interval": n, "exploration": math.ceil(share * n**0.5)}
            for n in intervals
            for share in (1, 1.4, 2, 2.8, 4)
        ]
    if name == "scouting-ridge":
        pairs = itertools.product(np.geomspace(0.12, 2, 7), (0.3, 1, 4, 16, 64, 256))
        return [{"threshold": threshold, "penalty": penalty} for threshold, penalty in pairs]
    steps = np.geomspace(0.07, 0.8, 10) if has_contexts else (0.1, 0.17, 0.3, 0.5)
    least = (0, 0.01, 0.03, 0.1) if has_contexts else (0, *np.geomspace(0.1, 3, 13))
    return [{"step": step, "least_step": share / root} for step in steps for share in least]


def tuned(name: str, trial: dict) -> bg.Result:
    has_contexts = trial["market"] in CONTEXT_PRIORS
    agents = [bg.make_agent(name, **own) for own in settings(name, trial["horizon"], has_contexts)]
    return min((bg.evaluate(agent, **trial) for agent in [name, *agents]), key=lambda result: result.mean)


def table(families: list[str], averaged: int, pairs: list[tuple[str, str, str]], rival_of=tuned) -> None:
    show("agent", "against", "T", *families, f"geometric mean of the first {averaged}")
    show(*["---"] * (4 + len(families)))
    for (ours, feedback, rival), (horizon, runs) in itertools.product(pairs, RUNS.items()):
        trials = [
            {"feedback": feedback, "market": name, "horizon": horizon, "runs": runs, "seed": SEED}
            for name in families
        ]
        own, rivals = zip(
            *((bg.evaluate(ours, **trial), rival_of(rival, trial)) for trial in trials), strict=True
        )
        *each, overall = paired_ratios(own, rivals, [*zip(range(len(families))), range(averaged)])
        show(f"`{ours}`", f"`{rival}`", f"{horizon:,}", *(f"{ratio.value:.2f}" for ratio in each), overall)


def growth() -> None:
    horizons = [10**3, 10**4, 10**5]
    show("agent", "regret divided by", "d", *(f"T = {horizon:,}" for horizon in horizons))
    show(*["---"] * (3 + len(horizons)))
    rates = {
        "ridge": ("d·ln T", lambda d, rounds: d * math.log(rounds)),
        "scouting-ridge": ("√(dT)", lambda d, rounds: math.sqrt(d * rounds)),
    }
    for (agent, (name, rate)), d in itertools.product(rates.items(), (2, 5, 20)):
        means = [
            bg.evaluate(agent, market=f"linear-{d}", horizon=own, runs=128, seed=SEED).mean
            for own in horizons
        ]
        show(
            f"`{agent}`",
            name,
            d,
            *(f"{mean / rate(d, own):.2g}" for mean, own in zip(means, horizons, strict=True)),
        )


def data(files: dict[str, Path]) -> None:
    """The schedules are those of the docs' examples."""
    text = (Path(__file__).parents[1] / "docs" / "schedules.md").read_text(encoding="utf-8")
    code, names = "\n".join(re.findall(r"```python\n(.*?)```", text, re.S)), {}
    for name, path in files.items():
        code = code.replace(f'"{name}"', repr(str(path)))
    exec(code, names)
    for name in ("monthly", "oil", "houses"):
        agents = {
            "full": ["ftm", "ridge"] if name == "houses" else ["ftm", "discounted", "tracking"],
            "twobit": ["adaptive", "median"]
            + (
                ["scouting-ridge", "contextual"]
                if name == "houses"
                else ["median(least_step=auto)", "etc-restart", "tracking"]
            ),
        }
        for horizon, feedback in itertools.product((1000, 9000), agents):
            trial = {"market": names[name], "feedback": feedback, "horizon": horizon, "seed": SEED}
            show(
                name,
                f"{horizon:,}",
                feedback,
                *(f"{agent} {bg.evaluate(agent, **trial).mean:.3g}" for agent in agents[feedback]),
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("table", choices=["drift", "contexts", "still", "growth", "data"])
    parser.add_argument("--sales", type=Path, default="king-county.csv")
    parser.add_argument("--prices", type=Path, default="brent.csv")
    arguments = parser.parse_args()
    if arguments.table == "drift":
        rivals = {"etc-restart": "twobit", "median": "twobit", "discounted": "full"}
        table(list(DRIFT_PRIORS), 5, [("tracking", feedback, rival) for rival, feedback in rivals.items()])
    elif arguments.table == "contexts":
        table(
            list(CONTEXT_PRIORS),
            3,
            [("contextual", "twobit", rival) for rival in ("scouting-ridge", "median")],
        )
    elif arguments.table == "still":
        pairs = [("tracking", "twobit", "adaptive"), ("tracking", "full", "ftm")]
        table(["smooth", *UNSEEN, "lopsided"], 7, pairs, lambda name, trial: bg.evaluate(name, **trial))
    elif arguments.table == "growth":
        growth()
    else:
        data({"king-county.csv": arguments.sales, "brent.csv": arguments.prices})
