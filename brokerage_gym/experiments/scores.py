"""The benchmark's score: mean regret as a ratio to the baseline's, on the same runs."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brokerage_gym.evaluation.result import LEAGUES, Result
from brokerage_gym.evaluation.statistics import Ratio, paired_ratios
from brokerage_gym.experiments.suite import Suite

_Row = dict[tuple[str, int], Result]


@dataclass(frozen=True)
class Score:
    agent: str
    feedback: str
    league: str
    conditions: str
    checkpoints: int
    overall: Ratio
    """The geometric mean over the scored families and all horizons."""
    by_family: dict[str, Ratio]
    """The geometric mean over horizons, for every family."""
    by_cell: dict[tuple[str, int], Ratio]
    worst_family: str
    """Of the scored families."""

    def records(self, suite: Suite) -> list[dict[str, Any]]:
        """The rows of scores.csv."""
        whole = {"all": self.overall, **self.by_family}
        who = {name: getattr(self, name) for name in ("agent", "feedback", "league", "checkpoints")}
        return [
            who
            | {
                "family": family,
                "horizon": horizon,
                "scored": family in ("all", *suite.scored[self.feedback]),
            }
            | {"ratio": ratio.value, "ci_low": ratio.low, "ci_high": ratio.high}
            for (family, horizon), ratio in [
                *(((name, "all"), own) for name, own in whole.items()),
                *self.by_cell.items(),
            ]
        ]


def score_agents(suite: Suite, results: list[Result]) -> list[Score]:
    """A score for each agent, best first within each feedback model and league."""
    rows: dict[tuple[str, str], _Row] = {}
    for result in results:
        rows.setdefault((result.feedback, result.agent), {})[result.market, result.horizon] = result
    scores = [
        _score(suite, row, [rows[feedback, name] for name in suite.baselines[feedback]])
        for (feedback, _), row in rows.items()
        if all((feedback, name) in rows for name in suite.baselines[feedback])
    ]
    return sorted(
        scores, key=lambda score: (score.feedback, LEAGUES.index(score.league), score.overall.value)
    )


def _score(suite: Suite, row: _Row, rivals: list[_Row]) -> Score:
    cells, own = list(row), list(row.values())
    baseline = [min((rival[cell] for rival in rivals), key=lambda result: result.mean) for cell in cells]
    scored = suite.scored[own[0].feedback]
    groups = [
        [place for place, (family, _) in enumerate(cells) if family in group]
        for group in (scored, *zip(suite.families))
    ]
    overall, *ratios = paired_ratios(own, baseline, [*groups, *zip(range(len(cells)))])
    by_family = dict(zip(suite.families, ratios, strict=False))
    whole = replace(own[0], clipped=float(np.mean([result.clipped for result in own])))
    facts = whole.agent, whole.feedback, whole.league, whole.conditions, whole.checkpoints
    by_cell = dict(zip(cells, ratios[len(by_family) :], strict=True))
    return Score(*facts, overall, by_family, by_cell, max(scored, key=lambda family: by_family[family].value))
