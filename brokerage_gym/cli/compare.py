"""`brokerage-gym compare`."""

import math
import os
from argparse import Namespace
from decimal import Decimal
from pathlib import Path

import numpy as np
from joblib import cpu_count

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.kernel_cache import cache_folder
from brokerage_gym.cli.output import interval_text, print_table, progress_bar, report_outcome
from brokerage_gym.evaluation.bounds import paper_bound
from brokerage_gym.evaluation.result import LEAGUES, Result, figure_text
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.experiments.compare import compare
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.loading.policies import Options
from brokerage_gym.loading.specs import split_specs
from brokerage_gym.markets import PRIORS, Market, Schedule, resolve_market
from brokerage_gym.markets.specs import Source, read_spec


def run(arguments: Namespace) -> int:
    is_first_use = not cache_folder().exists()
    market, label, description = _market(arguments)
    trial = Trial.of(market, arguments.horizon, arguments.runs, arguments.seed, label)
    agents = None if arguments.agents is None else split_specs(arguments.agents)
    options = Options(arguments.feedback, arguments.env_id, arguments.observation, arguments.deterministic)
    # Workers take a second to start, which only sharing the first compilation repays.
    default_jobs = min(cpu_count(), 4) if agents is None and is_first_use else 1
    jobs = default_jobs if arguments.jobs is None else arguments.jobs
    with progress_bar("Playing") as progress:
        sweep, out = compare(agents, trial, arguments.out, options, jobs, progress)
    if sweep.results:
        print(f"Market {label}: {description}\n")
    ranked, header = (
        sorted(sweep.results, key=lambda result: result.mean),
        ["agent", "regret", "95% interval", "paper's bound", "notes"],
    )
    for feedback, model in FEEDBACK_MODELS.items():
        own = [result for result in ranked if result.feedback == feedback]
        leagues = [[_row(result) for result in own if result.league == league] for league in LEAGUES]
        if own:
            heading = f"{model.title}: mean regret after {trial.horizon:,} rounds, over {trial.runs:,} runs"
            print_table(heading, header, leagues, range(1, 4))
    if sweep.results:
        print(f"Wrote summary.csv, runs.csv and regret.png to {out}")
    return report_outcome(sweep)


def _market(arguments: Namespace) -> tuple[Source, str, str]:
    """The market, its label and its description."""
    text = arguments.market
    is_name = text in (*PRIORS, "uniform") or text.lstrip().startswith("{")
    is_spec_file = not is_name and text.lower().endswith(".json")
    if not (is_name or is_spec_file) and (
        os.path.exists(text) or text.lower().endswith((".csv", ".tsv", ".txt", ".xlsx"))
    ):
        from brokerage_gym.markets.csv_file import read_column

        column, values = read_column(text, arguments.column, arguments.decimal)
        print(f"Read {len(values):,} row{'s' * (len(values) > 1)} from column {column!r} of {text}")
        market: Source = Market.from_samples(values, arguments.low, arguments.high)
        return market, Path(text).name, _description(market, values)
    for option in ("column", "low", "high", "decimal"):
        if getattr(arguments, option) is not None:
            raise InputError(f"--{option} applies to a CSV file, and there is no such file {text!r}")
    market = read_spec(text) if is_spec_file else resolve_market(text)
    return market, Path(text).name if is_spec_file else text, _description(market)


def _description(market: Source, values: Floats | None = None) -> str:
    if isinstance(market, Schedule):
        return f"{market!r}. Each round's regret is against that round's best price."
    if not isinstance(market, Market):
        return "a new market is drawn for each run."
    low, high = market.value_range
    # Prices are float32. Show the value in the data that the best stands for, or else the shortest number.
    rough = market.to_units(market.optimal_price)
    roundings = [round(rough, places) for places in range(-20, 40)]
    candidates = np.append([] if values is None else values, roundings)
    fits = ((candidates - low) / (high - low)).astype(np.float32) == np.float32(market.optimal_price)
    best = f"{next(iter(candidates[fits]), rough) + 0.0:.15g}"
    places = max(2, 6 - math.ceil(math.log10(high - low)))
    mean = f"{round(market.to_units(market.mean) if values is None else values.mean(), places) + 0.0:.15g}"
    if (low, high) == (0, 1):
        return f"the range is 0 to 1. The best price is {best}, and the mean valuation is {mean}."
    return (
        f"the range {low:.15g} to {high:.15g} is mapped to [0, 1].\n"
        f"In the data's units, the best price is {best} and the mean valuation is {mean}. "
        f"A regret of 1 is worth {float(Decimal(repr(high)) - Decimal(repr(low))):.15g}."
    )


def _row(result: Result) -> list[str]:
    figures = figure_text(result.mean), interval_text(*result.interval), figure_text(paper_bound(result))
    return [result.agent, *figures, result.conditions]
