"""The prior on which the shipped policies are trained and `adaptive` is tuned."""

import numpy as np

from brokerage_gym.markets.market import Market
from brokerage_gym.markets.smooth import draw_smooth

_STEPS = np.linspace(-1.0, 1.0, 25)


def draw_wide(rng: np.random.Generator) -> Market:
    """Three times in ten a "smooth" market. Otherwise one to six bumps of any scale, weight and tail."""
    if rng.random() < 0.3:
        return draw_smooth(rng)
    count = rng.choice([1, 1, 2, 2, 2, 3, 4, 6])
    centres = rng.uniform(0.02, 0.98, (count, 1))
    widths = np.exp(rng.uniform(np.log(0.004), np.log(0.4)) + rng.normal(0, 0.5, (count, 1)))
    skews = np.exp(rng.normal(0, 0.5, (count, 1)))
    # A power of 1 gives exponential tails, 2 a bell and 8 nearly a box.
    powers = 2 ** rng.uniform(-0.3, 3, (count, 1))
    weights = np.exp(rng.uniform(-4, 0, count))

    offsets = _STEPS * 8 ** (1 / powers)
    knots = centres + widths * offsets * skews ** np.sign(offsets)
    edges = np.unique(np.clip(np.append(knots, [0, 1]).round(6), 0, 1))
    distances = (edges[:-1] + edges[1:]) / 2 - centres
    exponents = np.abs(distances / widths / skews ** np.sign(distances)) ** powers
    bumps = np.where(exponents < 8, np.exp(-np.minimum(exponents, 8)), 0.0)
    heights = (weights / (bumps @ np.diff(edges))) @ bumps
    return Market.piecewise(edges, heights / weights.sum())
