"""Priors: what draws a new market for each episode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from brokerage_gym.markets.held_out import TEST_PRIORS
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.smooth import SMOOTH
from brokerage_gym.markets.wide import WIDE

COMPILED_PRIORS = {"smooth": SMOOTH, "wide": WIDE}
PRIORS: dict[str, Callable[[np.random.Generator], Market]] = {**COMPILED_PRIORS, **TEST_PRIORS}


@runtime_checkable
class Prior(Protocol):
    """Any function from a random generator to a market. It must take all its randomness from `rng`."""

    def __call__(self, rng: np.random.Generator, /) -> Market: ...


@dataclass(frozen=True)
class NamedPrior:
    """A built-in prior. As a dataclass, it survives `EnvSpec.to_json`."""

    kind: str

    def __call__(self, rng: np.random.Generator, /) -> Market:
        return PRIORS[self.kind](rng)
