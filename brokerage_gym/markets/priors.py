"""Priors: what draws a new market for each episode."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

import numpy as np

from brokerage_gym.markets.held_out import TEST_PRIORS
from brokerage_gym.markets.held_out_moving import CONTEXT_PRIORS, DRIFT_PRIORS
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.moving import CONTEXT, DRIFT
from brokerage_gym.markets.schedule import Schedule
from brokerage_gym.markets.smooth import SMOOTH
from brokerage_gym.markets.wide import WIDE

COMPILED_PRIORS = {"smooth": SMOOTH, "wide": WIDE, "drift": DRIFT, "context": CONTEXT}
PRIORS: dict[str, Callable[[np.random.Generator], Market | Schedule]] = {
    **COMPILED_PRIORS,
    **TEST_PRIORS,
    **DRIFT_PRIORS,
    **CONTEXT_PRIORS,
}


@runtime_checkable
class Prior(Protocol):
    """Any function from a random generator to a market or a schedule, with no other randomness."""

    def __call__(self, rng: np.random.Generator, /) -> Market | Schedule: ...


@dataclass(frozen=True)
class NamedPrior:
    """A built-in prior. As a dataclass, it survives `EnvSpec.to_json`."""

    kind: str

    def __call__(self, rng: np.random.Generator, /) -> Market | Schedule:
        return PRIORS[self.kind](rng)
