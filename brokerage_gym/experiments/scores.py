"""The benchmark's score: mean regret as a ratio to the baseline's, on the same runs."""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brokerage_gym.evaluation.result import LEAGUES, Result
from brokerage_gym.evaluation.statistics import Ratio, paired_ratios
from brokerage_gym.experiments.suite import FLOOR, Suite

_Cell = tuple[str, int]


@dataclass(frozen=True)
class Score:
    """Each ratio is a geometric mean over cells, and a cell is a family at a horizon."""

    agent: str
    feedback: str
    league: str
    conditions: str
    checkpoints: int
    track: str
    overall: Ratio
    """Over the scored families and all horizons."""
    by_horizon: dict[int, Ratio]
    by_ability: dict[str, Ratio]
    by_family: dict[str, Ratio]
    """For every family, scored or not."""
    by_cell: dict[_Cell, Ratio]
    worst_family: str
    """Of the scored families."""
    below_floor: tuple[_Cell, ...]
    """The cells in which it has less than a hundredth of the baseline's regret."""
    lead: Ratio | None = None
    """Its score as a ratio to the next in its ranking, on the same runs."""

    @property
    def is_clearly_ahead(self) -> bool:
        """Whether a paired test at the 5% level tells it from the next in its ranking."""
        return self.lead is not None and self.lead.high < 1

    def records(self, suite: Suite) -> list[dict[str, Any]]:
        """The rows of scores.csv."""
        who = {name: getattr(self, name) for name in ("agent", "feedback", "league", "checkpoints")}
        rows = {("all", "all"): self.overall, **{(name, "all"): own for name, own in self.by_family.items()}}
        return [
            who
            | {
                "family": family,
                "horizon": horizon,
                "scored": family in ("all", *suite.scored[self.feedback]),
            }
            | {"ratio": ratio.value, "ci_low": ratio.low, "ci_high": ratio.high, "track": self.track}
            | {"ability": suite.abilities.get(family), "below_floor": (family, horizon) in self.below_floor}
            for (family, horizon), ratio in [*rows.items(), *self.by_cell.items()]
        ]


def score_agents(suite: Suite, results: list[Result]) -> list[Score]:
    """A score for each agent, best first within each feedback model and league."""
    cells = list(itertools.product(suite.families, suite.horizons))
    saved = {(result.feedback, result.agent, (result.market, result.horizon)): result for result in results}
    rows = {
        (feedback, agent): [saved[feedback, agent, cell] for cell in cells]
        for feedback, agent, cell in saved
        if cell == cells[0]
    }
    scores = []
    for feedback, names in suite.baselines.items():
        if all((feedback, name) in rows for name in names):
            rivals = zip(*(rows[feedback, name] for name in names), strict=True)
            baseline = [min(cell, key=lambda result: result.mean) for cell in rivals]
            own = {agent: row for (model, agent), row in rows.items() if model == feedback}
            scores += _ranking(suite, cells, own, baseline)
    return scores


def _ranking(
    suite: Suite, cells: list[_Cell], rows: dict[str, list[Result]], baseline: list[Result]
) -> list[Score]:
    scores = [_score(suite, cells, row, baseline) for row in rows.values()]
    scores.sort(key=lambda score: (LEAGUES.index(score.league), score.overall.value))
    scored = [
        place for place, (family, _) in enumerate(cells) if family in suite.scored[baseline[0].feedback]
    ]
    for place, (first, second) in enumerate(itertools.pairwise(scores.copy())):
        if first.league == second.league:
            (lead,) = paired_ratios(rows[first.agent], rows[second.agent], [scored], suite.floor, baseline)
            scores[place] = replace(first, lead=lead)
    return scores


def _score(suite: Suite, cells: list[_Cell], own: list[Result], baseline: list[Result]) -> Score:
    scored, groups = suite.scored[own[0].feedback], dict[tuple[str, Any], list[int]]()
    for place, (family, horizon) in enumerate(cells):
        keys: list[tuple[str, Any]] = [("by_family", family), ("by_cell", (family, horizon))]
        keys += [("overall", None), ("by_horizon", horizon)] * (family in scored)
        keys += [("by_ability", suite.abilities[family])] if suite.abilities else []
        for key in keys:
            groups.setdefault(key, []).append(place)
    ratios = dict(zip(groups, paired_ratios(own, baseline, list(groups.values()), suite.floor), strict=True))
    parts = {
        kind: {name: ratio for (own_kind, name), ratio in ratios.items() if own_kind == kind}
        for kind in ("by_horizon", "by_ability", "by_family", "by_cell")
    }
    whole = replace(own[0], clipped=float(np.mean([result.clipped for result in own])))
    return Score(
        *(whole.agent, whole.feedback, whole.league, whole.conditions, whole.checkpoints, suite.track),
        overall=ratios["overall", None],
        worst_family=max(scored, key=lambda family: parts["by_family"][family].value),
        below_floor=tuple(
            cell for cell, a, b in zip(cells, own, baseline, strict=True) if a.mean < FLOOR * b.mean
        ),
        **parts,  # type: ignore[arg-type]
    )
