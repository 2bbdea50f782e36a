"""`brokerage-gym benchmark`."""

import itertools
from argparse import Namespace
from pathlib import Path

from brokerage_gym.cli.output import interval_text, print_table, progress_bar, report_outcome
from brokerage_gym.evaluation.result import figure_text
from brokerage_gym.experiments.benchmark import benchmark
from brokerage_gym.experiments.scores import Score
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.loading.specs import split_specs


def run(arguments: Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "agents")}
    with progress_bar("Playing") as progress:
        agents = None if arguments.agents is None else split_specs(arguments.agents)
        outcome = benchmark(agents, **options, progress=progress)
    for (feedback, league), scores in itertools.groupby(
        outcome.scores, lambda score: (score.feedback, score.league)
    ):
        title, baseline = FEEDBACK_MODELS[feedback].title, " or ".join(outcome.suite.baselines[feedback])
        heading = f"{title} ({league}), suite {outcome.suite.name}: regret as a ratio to {baseline}"
        print_table(
            heading,
            ["agent", "score", "95% interval", "worst family", "notes"],
            [map(_row, scores)],
            range(1, 3),
        )
    print(f"Wrote {Path(arguments.out, 'report.html')}, with summary.csv, scores.csv and runs.csv beside it")
    return report_outcome(outcome)


def _row(score: Score) -> list[str]:
    overall, worst = score.overall, figure_text(score.by_family[score.worst_family].value)
    figures = figure_text(overall.value), interval_text(overall.low, overall.high)
    return [score.agent, *figures, f"{score.worst_family} ({worst})", score.conditions]
