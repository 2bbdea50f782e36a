"""`brokerage-gym compare`."""

import os
from argparse import Namespace
from pathlib import Path

from brokerage_gym.basics.checks import InputError
from brokerage_gym.cli.output import interval_text, print_table, progress_bar, report_outcome
from brokerage_gym.evaluation.bounds import paper_bound
from brokerage_gym.evaluation.result import LEAGUES, Result, figure_text
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.compare import compare
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.loading.policies import Options
from brokerage_gym.loading.specs import split_specs
from brokerage_gym.markets import PRIORS, Market, Prior, resolve_market


def run(arguments: Namespace) -> int:
    market, label = _market(arguments)
    trial = Trial.of(market, arguments.horizon, arguments.runs, arguments.seed, label)
    agents = None if arguments.agents is None else split_specs(arguments.agents)
    options = Options(arguments.feedback, arguments.env_id, arguments.observation, arguments.deterministic)
    with progress_bar("Playing") as progress:
        sweep, out = compare(agents, trial, arguments.out, options, arguments.jobs, progress)
    if sweep.results:
        print(f"Market {label}: {_description(market)}\n")
    ranked = sorted(sweep.results, key=lambda result: (LEAGUES.index(result.league), result.mean))
    for feedback, model in FEEDBACK_MODELS.items():
        if rows := [_row(result) for result in ranked if result.feedback == feedback]:
            heading = f"{model.title}: mean regret after {trial.horizon:,} rounds, over {trial.runs:,} runs"
            print_table(
                heading, ["agent", "regret", "95% interval", "paper's bound", "notes"], rows, range(1, 4)
            )
    if sweep.results:
        print(f"Wrote summary.csv, runs.csv and regret.png to {out}")
    return report_outcome(sweep)


def _market(arguments: Namespace) -> tuple[Market | Prior, str]:
    text = arguments.market
    is_name = text in (*PRIORS, "uniform") or text.lstrip().startswith("{")
    if not is_name and (os.path.exists(text) or text.lower().endswith((".csv", ".tsv", ".txt", ".xlsx"))):
        market = Market.from_csv(
            text, arguments.column, arguments.low, arguments.high, decimal=arguments.decimal
        )
        return market, Path(text).name
    for option in ("column", "low", "high", "decimal"):
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option} applies to a file, and there is no file {text!r}")
    return resolve_market(text), text


def _description(market: Market | Prior) -> str:
    if not isinstance(market, Market):
        return "a new market is drawn for each run."
    low, high = market.value_range
    best, mean = (
        f"{float(f'{market.to_units(price):.6g}'):.12g}" for price in (market.optimal_price, market.mean)
    )
    if (low, high) == (0, 1):
        return f"the range is 0 to 1. The best price is {best}, and the mean valuation is {mean}."
    return (
        f"the range {low:.12g} to {high:.12g} is mapped to [0, 1].\n"
        f"In the data's units, the best price is {best} and the mean valuation is {mean}. "
        f"A regret of 1 is worth {high - low:.12g}."
    )


def _row(result: Result) -> list[str]:
    figures = figure_text(result.mean), interval_text(*result.interval), figure_text(paper_bound(result))
    return [result.agent, *figures, result.conditions]
