"""`zooming` beside the better ETC and `adaptive`, as Markdown.

python benchmarks/atoms.py [FILE.csv ...]    # each file has a column 'bid'
"""

import sys
from pathlib import Path

from regret import SEED, UNSEEN, show

import brokerage_gym as bg
from brokerage_gym.evaluation.evaluate import evaluate_baseline
from brokerage_gym.evaluation.statistics import paired_ratios
from brokerage_gym.experiments.suite import ATOM_FAMILIES

RUNS = {10**3: 2048, 10**4: 1024, 10**5: 256, 10**6: 48}


def table(title: str, markets: dict, horizons: list[int]) -> None:
    show(title, "T", *markets, "geometric mean", "and `adaptive`'s", "and `median`'s")
    show(*["---"] * (5 + len(markets)))
    for horizon in horizons:
        trial = {"feedback": "twobit", "horizon": horizon, "runs": RUNS[horizon], "seed": SEED}
        results = [
            [evaluate_baseline(market=market, **trial)]
            + [bg.evaluate(agent, market=market, **trial) for agent in ("zooming", "adaptive", "median")]
            for market in markets.values()
        ]
        baseline, own, *others = zip(*results, strict=True)
        everything = range(len(markets))
        *each, overall = paired_ratios(own, baseline, [*zip(everything), everything])
        means = [f"{paired_ratios(other, baseline, [everything])[0].value:.3g}" for other in others]
        show("zooming", f"{horizon:,}", *(f"{ratio.value:.2g}" for ratio in each), overall, *means)
    print()


def crowd(reach: float, far_share: float) -> bg.Market:
    parts = [bg.Market.uniform(0.2 - reach, 0.2 + reach), bg.Market.uniform(0.9, 0.95)]
    return bg.Market.mixture(parts, [1 - far_share, far_share])


if __name__ == "__main__":
    table("atoms", {name: name for name in ATOM_FAMILIES}, [10**3, 10**4, 10**5])
    if files := {Path(file).stem: bg.Market.from_csv(file, "bid") for file in sys.argv[1:]}:
        table("real bids", files, list(RUNS))
    table("bounded density", {name: name for name in UNSEEN}, [10**3, 10**4, 10**5])
    others = {
        "lopsided": "lopsided",
        "spike": "spike",
        "5% far": crowd(0.05, 0.05),
        "2% far": crowd(0.1, 0.02),
    }
    table("others", others, list(RUNS))
