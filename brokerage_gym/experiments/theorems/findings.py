"""What a theorem's experiment reports, and the measuring that the experiments share."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from brokerage_gym.evaluation.bounds import paper_bound
from brokerage_gym.evaluation.result import Result
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.loading.entrants import Entrant, load_entrants
from brokerage_gym.loading.policies import Options
from brokerage_gym.markets import MarketLike

FEEDBACK_OF_AGENT = {"ftm": "full", "ftrho": "full", "ftmtrho": "full", "etc": "twobit"}
HOLDS, VACUOUS, BROKEN, ILLUSTRATED = "holds", "vacuous", "BROKEN", "illustrated"


@dataclass(frozen=True)
class Line:
    label: str
    x: ArrayLike
    y: ArrayLike
    style: str = "-"
    """A matplotlib line style. A line without a label takes the colour of the line before."""


@dataclass(frozen=True)
class Panel:
    title: str
    x_label: str
    y_label: str
    lines: Sequence[Line]
    log_axes: str = "xy"


@dataclass(frozen=True)
class Finding:
    name: str
    claim: str
    status: str
    measured: str
    panels: Sequence[Panel]
    figures: Mapping[str, float] = field(default_factory=dict)
    """The numbers in `measured`, by name."""


@dataclass(frozen=True)
class BoundCheck:
    status: str
    text: str
    worst_share: float


@dataclass(frozen=True)
class Bench:
    """Runs the paper's agents, or the stand-ins that are held to their bounds."""

    quick: bool
    stand_ins: Mapping[str, Entrant]

    @property
    def runs(self) -> int:
        return 100 if self.quick else 400

    def play(self, agent: str, market: MarketLike, horizon: int, runs: int | None = None) -> Result:
        entrant = self.stand_ins.get(agent) or load_entrants(agent, Options())[-1]
        return Trial.of(market, horizon, runs or self.runs, seed=0).play(entrant)

    def check_bound(
        self, agent: str, trials: Iterable[tuple[MarketLike, Result]], every_round: bool
    ) -> BoundCheck:
        """Hold results against `agent`'s bound. It is broken where the whole interval lies above it."""
        shares, broken, informative, vacuous, count = [], False, [], 0, 0
        for market, result in trials:
            chance = self.play("random", market, result.horizon, runs=16).curves.mean(axis=0)
            means, lows = result.curves.mean(axis=0), result.band[0]
            for mark in range(len(result.rounds)) if every_round else [-1]:
                rounds = result.rounds.item(mark)
                bound = paper_bound(result, rounds, agent) or np.inf
                shares.append(means[mark] / bound)
                broken |= bool(lows[mark] > bound)
                informative += [rounds] * bool(chance[mark] > bound)
            vacuous, count = vacuous + bool(chance[-1] <= bound), count + 1
        text = f"Over {count} settings, regret is at most {max(shares):.1%} of the bound. "
        if not informative:
            text += "The bound is vacuous in all of them: random prices meet it too."
        else:
            early = f"in all of them before round {min(informative):,}, and " if every_round else ""
            text += f"It is vacuous (random prices meet it too) {early}in {vacuous or 'none'} at the end."
        status = BROKEN if broken else HOLDS if informative else VACUOUS
        return BoundCheck(status, text, float(max(shares)))


def curve(label: str, result: Result, style: str = "-") -> Line:
    return Line(label, result.rounds, result.curves.mean(axis=0), style)


def bound_curve(label: str, result: Result, agent: str) -> Line:
    return Line(
        label,
        result.rounds,
        [paper_bound(result, rounds, agent) or np.nan for rounds in result.rounds.tolist()],
        "--",
    )


def exponents(values: ArrayLike, *causes: ArrayLike) -> list[float]:
    """The powers in values ≈ constant · cause₁^a · cause₂^b…, by least squares on the logs."""
    logs = np.log(np.maximum(values, 1e-300))
    design = np.column_stack([*map(np.log, causes), np.ones(len(logs))])
    return [float(power) for power in np.linalg.lstsq(design, logs, rcond=None)[0][:-1]]
