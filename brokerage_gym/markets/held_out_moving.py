"""The test priors of markets that move. As in held_out.py, nothing is tuned on them and a test pins them."""

import math
from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.random import Generator

from brokerage_gym.basics.arrays import Floats
from brokerage_gym.markets.held_out import between, either_way, histogram
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.schedule import Schedule

_EDGES = np.linspace(0.0, 1.0, 49)
_CENTRES = (_EDGES[:-1] + _EDGES[1:]) / 2
_PATH_TIMES, _CONTEXT_ROWS = np.linspace(0.0, 1.0, 1024), 2048


def _shape(rng: Generator) -> Floats:
    """Four times in five a log-normal, with its long tail on either side. Otherwise a dome."""
    if rng.random() < 0.2:
        return _CENTRES * (1 - _CENTRES)
    median, sigma = between(rng, 0.1, 0.2), between(rng, 0.6, 1.0)
    return either_way(rng, np.exp(-0.5 * (np.log(_CENTRES / median) / sigma) ** 2) / _CENTRES)


def _floors(rng: Generator, pattern: Floats, least_span: float) -> tuple[Floats, float]:
    """The lowest valuations, which follow `pattern` over a span of up to 0.4, and the noise's width."""
    span, width = between(rng, least_span, 0.4), between(rng, 0.25, 0.55)
    lowest = between(rng, 0.01, 0.99 - span - width)
    return lowest + span * (pattern - pattern.min()) / np.ptp(pattern), width


def _switches(rng: Generator, changes_shape: bool) -> Schedule:
    stages = int(between(rng, 3, 12))
    (floors, width), shape, shares = (
        _floors(rng, rng.random(stages), 0.1),
        _shape(rng),
        0.3 + rng.random(stages),
    )
    markets = [
        histogram(_shape(rng), floor + width * between(rng, 0.5, 1) * _EDGES)
        if changes_shape
        else histogram(shape, floor + width * _EDGES)
        for floor in floors
    ]
    return Schedule.sequence(markets, shares / shares.sum())


def _path(rng: Generator, pattern: Floats, contexts: Floats | None = None) -> Schedule:
    floors, width = _floors(rng, pattern, 0.1 if contexts is None else 0.2)
    noise: Market = histogram(_shape(rng), width * _EDGES)
    return Schedule.path(floors + noise.mean, noise, contexts, "stretch" if contexts is None else "shuffle")


def random_walk(rng: Generator) -> Schedule:
    return _path(rng, np.cumsum(rng.random(len(_PATH_TIMES)) - 0.5))


def trend(rng: Generator) -> Schedule:
    """Up or down, and straight or a little bent."""
    return _path(rng, either_way(rng, _PATH_TIMES + between(rng, -0.3, 0.6) * _PATH_TIMES**2))


def season(rng: Generator) -> Schedule:
    """A sine of two to six periods."""
    return _path(rng, np.sin(2 * math.pi * (between(rng, 2, 6) * _PATH_TIMES + rng.random())))


def _contexts(rng: Generator, features: int) -> Floats:
    """The first feature is 1. The others share a factor, as real ones do."""
    common, own = between(rng, 0, 0.4), rng.random((_CONTEXT_ROWS, features))
    contexts = common * own[:, :1] + (1 - common) * own
    contexts[:, 0] = 1.0
    return contexts


def _linear(rng: Generator, features: int, relevant: int) -> Schedule:
    contexts, weights = _contexts(rng, features), 2 * rng.random(features) - 1
    weights[1 + np.argsort(rng.random(features - 1))[relevant:]] = 0.0
    return _path(rng, (contexts * weights).sum(axis=1), contexts)


def nonlinear(rng: Generator) -> Schedule:
    """A wave in one feature, a bowl in another, and their product."""
    contexts = _contexts(rng, 3)
    _, first, second = contexts.T
    wave = np.sin(2 * math.pi * (between(rng, 0.3, 1) * first + rng.random()))
    return _path(
        rng, wave + 4 * (second - rng.random()) ** 2 + between(rng, -2, 2) * first * second, contexts
    )


DRIFT_PRIORS: dict[str, Callable[[Generator], Schedule]] = {
    "level-switches": partial(_switches, changes_shape=False),
    "shape-switches": partial(_switches, changes_shape=True),
    "random-walk": random_walk,
    "trend": trend,
    "season": season,
}
CONTEXT_PRIORS: dict[str, Callable[[Generator], Schedule]] = {
    **{
        f"linear-{features}": partial(_linear, features=features, relevant=features)
        for features in (2, 5, 20)
    },
    "irrelevant": partial(_linear, features=20, relevant=2),
    "nonlinear": nonlinear,
}
