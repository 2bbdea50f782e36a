"""The benchmark's score: mean regret as a ratio to the baseline's, on the same runs."""

from dataclasses import dataclass

import numpy as np
from scipy import stats

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.experiments.result import Result
from brokerage_gym.experiments.suite import Suite

_RESAMPLES = 1000
LEAGUES = ("feedback only", "sees its gain", "told the market")


@dataclass(frozen=True)
class Ratio:
    """Below 1 is better than the baseline. `low` and `high` are a paired 95% bootstrap interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    agent: str
    feedback: str
    needs: tuple[str, ...]
    mode: str
    overall: Ratio
    """The geometric mean over the scored families and all horizons."""
    by_family: dict[str, Ratio]
    """The geometric mean over horizons, for every family."""
    by_cell: dict[tuple[str, int], Ratio]
    worst_family: str
    """Of the scored families."""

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
            regrets = np.array([[own[cell].regret for cell in cells], [result.regret for result in baseline]])
            ratios = _ratios(regrets, suite, feedback)
            by_family = dict(zip(suite.families, ratios[len(cells) : -1], strict=True))
            worst = max(suite.scored[feedback], key=lambda family: by_family[family].value)
            example, by_cell = own[cells[0]], dict(zip(cells, ratios, strict=False))
            scores.append(
                Score(agent, feedback, example.needs, example.mode, ratios[-1], by_family, by_cell, worst)
            )
    return sorted(
        scores, key=lambda score: (score.feedback, LEAGUES.index(score.league), score.overall.value)
    )


def _ratios(regrets: Floats, suite: Suite, feedback: str) -> list[Ratio]:
    """For each cell, then each family, then overall. `regrets` is (agent or baseline, cell, run)."""
    is_scored, runs = np.isin(suite.families, suite.scored[feedback]), regrets.shape[-1]

    def statistic(drawn: Floats, axis: int = -1) -> Floats:
        # Run i is drawn for the agent, the baseline and all cells at once, since they share its seed.
        picks = drawn.reshape(-1, runs).astype(np.int64)
        counts = np.array([np.bincount(row, minlength=runs) for row in picks])
        own, baseline = regrets @ counts.T
        with np.errstate(divide="ignore", invalid="ignore"):
            logs = np.log(own / baseline)
        by_family = logs.reshape(len(suite.families), len(suite.horizons), -1).mean(axis=1)
        ratios: Floats = np.exp(np.vstack([logs, by_family, by_family[is_scored].mean(axis=0)]))
        return ratios.reshape(-1, *drawn.shape[:-1])

    every_run = np.arange(runs, dtype=np.float64)
    found = stats.bootstrap((every_run,), statistic, n_resamples=_RESAMPLES, method="percentile", rng=0)
    return [
        Ratio(*row) for row in np.column_stack([statistic(every_run), *found.confidence_interval]).tolist()
    ]
