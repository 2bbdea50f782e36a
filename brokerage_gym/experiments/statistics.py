"""Intervals. The unit is always the run, or the training seed: never the round."""

import numpy as np
from scipy import special

from brokerage_gym.basics.arrays import Floats


def mean_interval(samples: Floats) -> tuple[Floats, Floats]:
    """Student's 95% interval for the mean regret along the first axis. One sample gives NaN."""
    count, mean = len(samples), samples.mean(axis=0)
    if count < 2:
        return mean * np.nan, mean * np.nan
    reach = special.stdtrit(count - 1, 0.975) * samples.std(axis=0, ddof=1) / np.sqrt(count)
    return np.maximum(mean - reach, 0.0), mean + reach
