"""`brokerage-gym benchmark`."""

import contextlib
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

import joblib

from brokerage_gym.agents.specs import split_specs
from brokerage_gym.basics.checks import require_extra
from brokerage_gym.cli.output import interval_text, print_table, progress_bar, report_outcome
from brokerage_gym.experiments.benchmark import benchmark
from brokerage_gym.experiments.plots import TITLES
from brokerage_gym.experiments.result import figure_text
from brokerage_gym.experiments.scores import Score


def run(arguments: Namespace) -> int:
    with _cluster(arguments.scheduler), progress_bar("Playing") as progress:
        outcome = benchmark(
            None if arguments.agents is None else split_specs(arguments.agents),
            arguments.out,
            quick=arguments.quick,
            seed=arguments.seed,
            jobs=-1 if arguments.scheduler else arguments.jobs,
            feedback=arguments.feedback,
            env_id=arguments.env_id,
            observation=arguments.observation,
            deterministic=arguments.deterministic,
            progress=progress,
        )
    tables: dict[tuple[str, str], list[Score]] = {}
    for score in outcome.scores:
        tables.setdefault((score.feedback, score.league), []).append(score)
    for (feedback, league), scores in tables.items():
        baseline = " or ".join(outcome.suite.baselines[feedback])
        heading = (
            f"{TITLES[feedback]} ({league}), suite {outcome.suite.name}: regret as a ratio to {baseline}"
        )
        print_table(
            heading,
            ["agent", "score", "95% interval", "worst family", "notes"],
            map(_row, scores),
            range(1, 3),
        )
    print(f"Wrote {Path(arguments.out, 'report.html')}, with summary.csv, scores.csv and runs.csv beside it")
    return report_outcome(outcome)


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[None]:
    if address is None:
        yield
        return
    require_extra("distributed", "dask")
    from distributed import Client

    with Client(address), joblib.parallel_config(backend="dask"):
        yield


def _row(score: Score) -> list[str]:
    overall, worst = (
        score.overall,
        f"{score.worst_family} ({figure_text(score.by_family[score.worst_family].value)})",
    )
    figures = figure_text(overall.value), interval_text(overall.low, overall.high)
    return [score.agent, *figures, worst, score.conditions]
