"""Intervals. The unit is always the run, or the training seed: never the round."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import special

from brokerage_gym.basics.arrays import Floats

_RESAMPLES = 1000


@dataclass(frozen=True)
class Ratio:
    """Mean regret as a ratio to another agent's on the same runs, with a 95% interval. Below 1 is better."""

    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3g} [{self.low:.3g}, {self.high:.3g}]"


class Regrets(Protocol):
    @property
    def regret(self) -> Floats: ...
    @property
    def checkpoint_curves(self) -> Floats | None: ...


def _student_reach(samples: Floats) -> Floats:
    count = len(samples)
    return np.asarray(special.stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count))


def mean_interval(runs: Floats, checkpoints: Floats | None = None) -> tuple[Floats, Floats]:
    """The 95% interval for the mean along the first axis. One run gives NaN.

    Regret has a long tail, which Student's interval misses. So that is stretched to hold Hall's (1992), which
    allows for skew. The noise among `checkpoints`, each a mean over the same runs, is added in quadrature.
    """
    count, mean = len(runs), runs.mean(axis=0)
    if count < 2:
        return mean * np.nan, mean * np.nan
    reach, quantile, deviations = _student_reach(runs), special.stdtrit(count - 1, 0.975), runs - mean
    with np.errstate(divide="ignore", invalid="ignore"):
        skew = (
            (deviations * deviations * deviations).mean(axis=0)
            / runs.std(axis=0, ddof=1) ** 3
            / np.sqrt(count)
        )
        roots = [np.cbrt(1 + skew * (side * quantile - skew / 6)) for side in (1, -1)]
        # This is 3(root − 1)/skew, in a form that stays exact as the skew goes to 0.
        hall = [
            3 * (quantile - side * skew / 6) / (1 + root + root**2)
            for side, root in zip((1, -1), roots, strict=True)
        ]
    below, above = (reach * np.fmax(stretch / quantile, 1.0) for stretch in hall)
    seeds = 0.0 if checkpoints is None else _student_reach(checkpoints)
    return np.maximum(mean - np.hypot(below, seeds), 0.0), mean + np.hypot(above, seeds)


def paired_ratios(
    own: Sequence[Regrets],
    rival: Sequence[Regrets],
    groups: Sequence[Sequence[int]],
    floor: float = 0.0,
    baseline: Sequence[Regrets] | None = None,
) -> list[Ratio]:
    """For each group of cells, the geometric mean of the ratios of mean regret.

    The interval is a bootstrap that draws run i for both agents and all cells at once, since they share its
    seed. The noise among either side's checkpoints is added in quadrature. Either side's mean regret counts
    as at least `floor` times that of `baseline`, which is the rival by default.
    """
    from scipy import stats

    regrets = np.array([[result.regret for result in results] for results in (own, rival, baseline or rival)])
    runs, means = np.arange(regrets.shape[-1]), regrets.mean(axis=-1, keepdims=True)

    def pooled(own_means: Floats, rival_means: Floats, baseline_means: Floats) -> Floats:
        least = floor * baseline_means
        logs = np.log(np.maximum(own_means, least) / np.maximum(rival_means, least))
        return np.asarray(np.exp([logs[list(group)].mean(axis=0) for group in groups]))

    def statistic(drawn: Floats, axis: int = -1) -> Floats:
        counts = np.array(
            [np.bincount(row, minlength=len(runs)) for row in drawn.reshape(-1, len(runs)).astype(int)]
        )
        return pooled(*(regrets @ counts.T)).reshape(-1, *drawn.shape[:-1])

    with np.errstate(divide="ignore", invalid="ignore"):
        value = pooled(*means)[:, 0]
        reaches = np.full((2, len(groups)), np.nan)
        if len(runs) > 1:
            settings = {
                "n_resamples": _RESAMPLES,
                "batch": max(2**22 // len(runs), 1),
                "method": "percentile",
            }
            reaches = (
                np.array(stats.bootstrap((runs,), statistic, **settings, rng=0).confidence_interval) - value
            )
        for side, results in enumerate((own, rival)):
            if finals := [
                result.checkpoint_curves[:, -1] for result in results if result.checkpoint_curves is not None
            ]:
                # Each checkpoint against its own side's mean, so that either side's noise is relative.
                reaches = np.hypot(
                    reaches, value * _student_reach(pooled(np.array(finals), means[side], means[2]).T)
                )
    bounds = np.maximum(value - abs(reaches[0]), 0.0), value + abs(reaches[1])
    return [Ratio(*row) for row in np.column_stack([value, *bounds]).tolist()]
