"""The regret tables of the docs, as Markdown.

python benchmarks/regret.py families --agents adaptive --feedback twobit --horizons 1000,10000
python benchmarks/regret.py growth
python benchmarks/regret.py coverage
"""

import argparse
import itertools
import math
from functools import partial

import numpy as np

import brokerage_gym as bg
from brokerage_gym.agents.lineups import LINEUPS
from brokerage_gym.evaluation.evaluate import evaluate_baseline
from brokerage_gym.evaluation.statistics import mean_interval, paired_ratios
from brokerage_gym.experiments.suite import BOUNDED_FAMILIES
from brokerage_gym.loading.specs import split_specs

BASELINES = LINEUPS["stationary"].baselines
SEED = 2027  # No training or tuning used it.
UNSEEN = BOUNDED_FAMILIES[1:]
GROUPS = {"test priors": UNSEEN, "all six": BOUNDED_FAMILIES}


def show(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def families(arguments: argparse.Namespace) -> None:
    """A row for each agent and horizon: its mean regret as a ratio to the baseline's."""
    markets = (*BOUNDED_FAMILIES, "uniform")
    interface = {"env_id": arguments.env_id, "observation": arguments.observation}
    show("agent", "T", *markets, *GROUPS)
    show(*["---"] * (2 + len(markets) + len(GROUPS)))
    for horizon in map(int, arguments.horizons.split(",")):
        trial = {
            "feedback": arguments.feedback,
            "horizon": horizon,
            "runs": arguments.runs,
            "seed": arguments.seed,
        }
        rival = partial(bg.evaluate, arguments.rival) if arguments.rival else evaluate_baseline
        baseline = [rival(market=market, **trial) for market in markets]
        show("the baseline's regret", f"{horizon:,}", *(f"{result.mean:.3g}" for result in baseline), "", "")
        groups = [[markets.index(name) for name in group] for group in (*zip(markets), *GROUPS.values())]
        for agent in split_specs(arguments.agents):
            own = [bg.evaluate(agent, market=market, **trial, **interface) for market in markets]
            show(agent, f"{horizon:,}", *paired_ratios(own, baseline, groups))


def coverage(arguments: argparse.Namespace) -> None:
    """How often a 95% interval holds the mean of the 20,000 runs that its sample was drawn from."""
    rng, trials = np.random.default_rng(arguments.seed), 4000
    show("agent", "market", "8 runs", "32 runs", "256 runs", "256 runs of 3 seeds")
    show(*["---"] * 6)
    for agent, market in itertools.product(("ftmtrho", "etc", "adaptive"), ("smooth", "gaps", "four-atoms")):
        regrets = bg.evaluate(agent, market=market, runs=20_000, seed=arguments.seed).regret
        intervals = [mean_interval(rng.choice(regrets, (runs, trials))) for runs in (8, 32, 256)]
        # Training seeds are stood in for by factors that vary by 3%.
        seeds = rng.choice(regrets, (256, 1, trials)) * rng.normal(1, 0.03, (3, trials))
        intervals.append(mean_interval(seeds.mean(axis=1), seeds.mean(axis=0)))
        shares = (np.mean((low <= regrets.mean()) & (regrets.mean() <= high)) for low, high in intervals)
        show(agent, market, *(f"{share:.1%}" for share in shares))


def growth(arguments: argparse.Namespace) -> None:
    """Regret divided by √T, which is flat for the rate √T."""
    crowd, cluster = bg.Market.uniform(0.1, 0.3), bg.Market.uniform(0.9, 0.95)
    markets = {
        "smooth": "smooth",
        "uniform": "uniform",
        "spike, M = 4": bg.Market.spike(4, 1),
        "2% far away": bg.Market.mixture([crowd, cluster], [0.98, 0.02]),
    }
    horizons = [10**power for power in range(3, 7)]
    show("market", "agent", *(f"T = {horizon:,}" for horizon in horizons))
    show(*["---"] * (2 + len(horizons)))
    for name, market in markets.items():
        trial = {"market": market, "runs": arguments.runs, "seed": arguments.seed}
        for label, agents in {"adaptive": ["adaptive"], "the better ETC": BASELINES["twobit"]}.items():
            texts = []
            for horizon in horizons:
                results = [bg.evaluate(agent, horizon=horizon, **trial) for agent in agents]
                best = min(results, key=lambda result: result.mean)
                mean, reach = np.array([best.mean, np.ptp(best.interval) / 2]) / math.sqrt(horizon)
                texts.append(f"{mean:.3f} ± {reach:.3f}")
            show(name, label, *texts)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["families", "growth", "coverage"])
    parser.add_argument("--agents", default="adaptive")
    parser.add_argument("--feedback", default="twobit", choices=BASELINES)
    parser.add_argument("--rival", help="the agent to divide by (default: the baseline)")
    parser.add_argument("--env-id")
    parser.add_argument("--observation")
    parser.add_argument("--horizons", default="1000")
    parser.add_argument("--runs", type=int, default=2048)
    parser.add_argument("--seed", type=int, default=SEED)
    arguments = parser.parse_args()
    {"families": families, "growth": growth, "coverage": coverage}[arguments.table](arguments)
