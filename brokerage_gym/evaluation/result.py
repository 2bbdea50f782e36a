"""`Result`: what one agent did over many runs."""

from dataclasses import dataclass

import numpy as np

from brokerage_gym.agents.base import NEEDS
from brokerage_gym.basics.arrays import Floats, Integers
from brokerage_gym.basics.checks import InputError
from brokerage_gym.evaluation.statistics import Ratio, mean_interval, paired_ratios

LEAGUES = ("feedback only", "guided", "sees its gain", "told the market")
"""Agents are ranked only against those that had as much help."""


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Regret of one agent, with everything needed to read it.

    For several checkpoints, each run's figures are means over the checkpoints, and the intervals hold
    the noise of both runs and checkpoints.
    """

    agent: str
    feedback: str
    market: str
    horizon: int
    seed: int
    rounds: Integers
    """The log-spaced rounds at which regret was recorded. The last is the horizon."""
    curves: Floats
    """Cumulative regret, of shape (runs, len(rounds))."""
    realized_regret: Floats
    """For each run, the optimal price's gain on the same valuations minus the agent's."""
    density_bounds: Floats
    """M of each run's market, or the largest in its schedule."""
    clipped: float
    """The share of prices that lay outside [0, 1]."""
    needs: tuple[str, ...] = ()
    """What the agent was told beyond the feedback."""
    mode: str = ""
    """For a trained policy, "sampled" or "deterministic"."""
    env_id: str = ""
    """For a trained policy, the ID whose observations and action scale it was given."""
    observation: str = ""
    """For a trained policy, "statistics", "summary" or "raw"."""
    checkpoint_curves: Floats | None = None
    """For several checkpoints, the mean curve of each."""
    algorithm: str = ""
    """The built-in agent that played, whatever its label."""
    markets_digest: str = ""
    """Tells the runs' markets from others."""
    is_stationary: bool = True
    """False if a run played a schedule. The paper's bounds then do not apply."""

    @property
    def regret(self) -> Floats:
        """The final regret of each run."""
        return self.curves[:, -1]

    @property
    def runs(self) -> int:
        return len(self.curves)

    @property
    def checkpoints(self) -> int:
        return 1 if self.checkpoint_curves is None else len(self.checkpoint_curves)

    @property
    def mean(self) -> float:
        return float(self.regret.mean())

    @property
    def band(self) -> tuple[Floats, Floats]:
        """The 95% interval of the mean curve at each of `rounds`."""
        return mean_interval(self.curves, self.checkpoint_curves)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `mean`. It is NaN for a single run."""
        checkpoints = None if self.checkpoint_curves is None else self.checkpoint_curves[:, -1]
        low, high = mean_interval(self.regret, checkpoints)
        return float(low), float(high)

    @property
    def league(self) -> str:
        helps = True, self.is_guided, "gain" in self.needs, "market" in self.needs
        return [league for league, had in zip(LEAGUES, helps, strict=True) if had][-1]

    @property
    def is_guided(self) -> bool:
        """Whether its observation held an algorithm's suggested price, as the summary of the v0 IDs does."""
        return self.observation == "summary"

    @property
    def conditions(self) -> str:
        """What tables say beside the figures."""
        told = [*["guided"] * self.is_guided, *(NEEDS[need] for need in self.needs)]
        several = f"interval over {self.checkpoints} checkpoints" * (self.checkpoints > 1)
        clipped = f"{100 * self.clipped:.3g}% of prices clipped" * (self.clipped > 0)
        return ", ".join(filter(None, [*told, self.mode, several, clipped]))

    def ratio_to(self, other: "Result") -> Ratio:
        """Mean regret as a ratio to `other`'s, on the same runs, with a paired bootstrap interval."""
        if not isinstance(other, Result):
            raise InputError(f"ratio_to needs another Result, not {other!r}")
        markets = "markets_digest" if self.markets_digest and other.markets_digest else "market"
        for name in ("seed", "horizon", "runs", markets):
            if getattr(self, name) != getattr(other, name):
                name = name.removesuffix("s_digest")
                raise InputError(
                    f"a ratio needs the same runs, but these results differ in their {name}: "
                    f"{getattr(self, name)} and {getattr(other, name)}"
                )
        return paired_ratios([self], [other], [[0]])[0]

    def __repr__(self) -> str:
        low, high = self.interval
        interval = "" if np.isnan(low) else f" [{low:.4g}, {high:.4g}]"
        notes = ", ".join(filter(None, [f"{self.runs} runs", self.conditions]))
        game = f"{self.feedback}, {self.market}, T={self.horizon}"
        return f"{self.agent} ({game}): regret {self.mean:.4g}{interval}, {notes}"


def figure_text(value: float | None) -> str:
    """Three significant digits, without an exponent for large values."""
    if value is None or np.isnan(value):
        return "–"
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"
