"""`brokerage-gym benchmark`."""

import itertools
from argparse import Namespace
from pathlib import Path

from brokerage_gym.cli.output import interval_text, print_table, progress_bar, report_outcome
from brokerage_gym.evaluation.result import figure_text
from brokerage_gym.experiments.benchmark import benchmark
from brokerage_gym.experiments.scores import Score
from brokerage_gym.experiments.suite import FLOOR
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.loading.specs import split_specs


def run(arguments: Namespace) -> int:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "agents")}
    with progress_bar("Playing") as progress:
        agents = None if arguments.agents is None else split_specs(arguments.agents)
        outcome = benchmark(agents, **options, progress=progress)
    suites = {suite.track: suite for suite in outcome.tracks}
    rankings = itertools.groupby(outcome.scores, lambda score: (score.track, score.feedback, score.league))
    for (track, feedback, league), scores in rankings:
        suite, title = suites[track], FEEDBACK_MODELS[feedback].title
        rivals, horizons = (
            " or ".join(suite.baselines[feedback]),
            [f"T={rounds:,}" for rounds in suite.horizons],
        )
        print_table(
            f"{title} ({league}), suite {suite.name}, {track}: regret as a ratio to {rivals}",
            ["agent", "score", "95% interval", *horizons, "worst family", "notes"],
            [map(_row, scores)],
            range(1, 3 + len(horizons)),
        )
    print(f"Wrote {Path(arguments.out, 'report.html')}, with summary.csv, scores.csv and runs.csv beside it")
    return report_outcome(outcome)


def _row(score: Score) -> list[str]:
    overall, worst = score.overall, figure_text(score.by_family[score.worst_family].value)
    figures = figure_text(overall.value), interval_text(overall.low, overall.high)
    by_horizon = [figure_text(ratio.value) for ratio in score.by_horizon.values()]
    count = len(score.below_floor)
    notes = [score.conditions, f"{count} cell{'s' * (count > 1)} below {FLOOR}" * bool(count)]
    return [
        score.agent,
        *figures,
        *by_horizon,
        f"{score.worst_family} ({worst})",
        ", ".join(filter(None, notes)),
    ]
