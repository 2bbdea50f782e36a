"""`Result`: what one agent did over many runs."""

from dataclasses import dataclass

import numpy as np

from brokerage_gym.basics.arrays import Floats, Integers
from brokerage_gym.experiments.statistics import mean_interval


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Regret of one agent, with everything needed to read it.

    For several checkpoints, each run's figures are means over the checkpoints, and the intervals are
    over checkpoints, not runs.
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
    """M of each run's market."""
    clipped: float
    """The share of prices that lay outside [0, 1]."""
    needs: tuple[str, ...] = ()
    """What the agent was told beyond the feedback."""
    mode: str = ""
    """For a trained policy, "sampled" or "deterministic"."""
    env_id: str = ""
    """For a trained policy, the ID whose observations and action scale it was given."""
    observation: str = ""
    """For a trained policy, "summary" or "raw"."""
    checkpoint_curves: Floats | None = None
    """For several checkpoints, the mean curve of each."""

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
        return mean_interval(self.curves if self.checkpoint_curves is None else self.checkpoint_curves)

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of `mean`. It is NaN for a single run."""
        low, high = self.band
        return float(low[-1]), float(high[-1])

    def __repr__(self) -> str:
        low, high = self.interval
        notes = [f"{self.runs} runs" if self.checkpoints == 1 else f"{self.checkpoints} checkpoints"]
        notes += filter(None, [conditions_text(self.needs, self.mode)])
        interval = "" if np.isnan(low) else f" [{low:.4g}, {high:.4g}]"
        return (
            f"{self.agent} ({self.feedback}, {self.market}, T={self.horizon}): "
            f"regret {self.mean:.4g}{interval}, {', '.join(notes)}"
        )


def conditions_text(needs: tuple[str, ...], mode: str, checkpoints: int = 1) -> str:
    told = {"density_bound": "told M", "market": "told the market", "gain": "sees its gain"}
    several = f"interval over {checkpoints} checkpoints" * (checkpoints > 1)
    return ", ".join(filter(None, [*(told[need] for need in needs), mode, several]))


def figure_text(value: float | None) -> str:
    """Three significant digits, without an exponent for large values."""
    if value is None or np.isnan(value):
        return "–"
    return f"{value:,.0f}" if value >= 99.95 or value == 0 else f"{value:#.3g}"
