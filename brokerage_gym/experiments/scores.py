"""The benchmark's score: mean regret as a ratio to the baseline's, on the same runs."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.experiments.result import Result, conditions_text
from brokerage_gym.experiments.statistics import mean_interval
from brokerage_gym.experiments.suite import Suite

_RESAMPLES = 1000
LEAGUES = ("feedback only", "sees its gain", "told the market")


@dataclass(frozen=True)
class Ratio:
    """Below 1 is better than the baseline. `low` and `high` are a paired 95% bootstrap interval.

    For several checkpoints, the interval is widened to hold Student's interval over them.
    """

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    agent: str
    feedback: str
    needs: tuple[str, ...]
    mode: str
    checkpoints: int
    overall: Ratio
    """The geometric mean over the scored families and all horizons."""
    by_family: dict[str, Ratio]
    """The geometric mean over horizons, for every family."""
    by_cell: dict[tuple[str, int], Ratio]
    worst_family: str
    """Of the scored families."""

    @property
    def conditions(self) -> str:
        return conditions_text(self.needs, self.mode, self.checkpoints)

    @property
    def league(self) -> str:
        """Agents are ranked only against those that are told as much about gains."""
        return LEAGUES[2 if "market" in self.needs else "gain" in self.needs]


def score_agents(suite: Suite, results: list[Result]) -> list[Score]:
    """A score for each agent that finished every cell, best first within each feedback model and league."""
    cells = [(family, horizon) for family in suite.families for horizon in suite.horizons]
    played: dict[tuple[str, str], dict[tuple[str, int], Result]] = {}
    for result in results:
        played.setdefault((result.feedback, result.agent), {})[result.market, result.horizon] = result
    finished = {entrant: own for entrant, own in played.items() if len(own) == len(cells)}
    scores = []
    for (feedback, agent), own in finished.items():
        rivals = [finished.get((feedback, name)) for name in suite.baselines[feedback]]
        if all(rivals):
            baseline = [
                min((rival[cell] for rival in rivals if rival), key=lambda r: r.mean) for cell in cells
            ]
            ratios = _ratios([own[cell] for cell in cells], baseline, suite, feedback)
            by_family = dict(zip(suite.families, ratios[len(cells) : -1], strict=True))
            worst = max(suite.scored[feedback], key=lambda family: by_family[family].value)
            example, by_cell = own[cells[0]], dict(zip(cells, ratios, strict=False))
            scores.append(
                Score(
                    agent,
                    feedback,
                    example.needs,
                    example.mode,
                    example.checkpoints,
                    ratios[-1],
                    by_family,
                    by_cell,
                    worst,
                )
            )
    return sorted(
        scores, key=lambda score: (score.feedback, LEAGUES.index(score.league), score.overall.value)
    )


def _ratios(own: list[Result], baseline: list[Result], suite: Suite, feedback: str) -> list[Ratio]:
    """For each cell, then each family, then overall."""
    regrets = np.array([[result.regret for result in results] for results in (own, baseline)])
    is_scored, runs = np.isin(suite.families, suite.scored[feedback]), regrets.shape[-1]

    def pooled(own_means: Floats, baseline_means: Floats) -> Floats:
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(own_means / baseline_means)
        by_family = logs.reshape(len(suite.families), len(suite.horizons), -1).mean(axis=1)
        ratios: Floats = np.exp(np.vstack([logs, by_family, by_family[is_scored].mean(axis=0)]))
        return ratios

    def statistic(drawn: Floats, axis: int = -1) -> Floats:
        # Run i is drawn for the agent, the baseline and all cells at once, since they share its seed.
        picks = drawn.reshape(-1, runs).astype(np.int64)
        counts = np.array([np.bincount(row, minlength=runs) for row in picks])
        return pooled(*(regrets @ counts.T)).reshape(-1, *drawn.shape[:-1])

    every_run = np.arange(runs, dtype=np.float64)
    found = stats.bootstrap((every_run,), statistic, n_resamples=_RESAMPLES, method="percentile", rng=0)
    low, high = found.confidence_interval
    if finals := [result.checkpoint_curves[:, -1] for result in own if result.checkpoint_curves is not None]:
        seed_low, seed_high = mean_interval(
            pooled(np.array(finals), regrets[1].mean(axis=1, keepdims=True)).T
        )
        low, high = np.minimum(low, seed_low), np.maximum(high, seed_high)
    return [Ratio(*row) for row in np.column_stack([statistic(every_run), low, high]).tolist()]
