"""`ridge`: ridge regression of the valuations on the context, after Bachoc, Cesari and Colomboni."""

from typing import NamedTuple

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import regression
from brokerage_gym.agents.parts.regression import Regression
from brokerage_gym.basics.checks import real_number
from brokerage_gym.basics.jit import inlined


class Parameters(NamedTuple):
    penalty: float


@inlined
def start(model: Regression, turn: Turn) -> None:
    regression.clear(model, len(model.inputs) / turn.parameters.penalty)


@inlined
def choose(model: Regression, turn: Turn) -> float:
    regression.set_inputs(model, turn.context)
    return min(max(regression.prediction(model), 0.0), 1.0)


@inlined
def learn(model: Regression, turn: Turn, seen: Seen) -> None:
    regression.fit_point(model, regression.variance(model), (seen.first + seen.second) / 2.0, 2.0)


class Ridge(CompiledAgent):
    """Starts with A = penalty·I/d and b = 0, and posts cᵀA⁻¹b. Each round adds 2ccᵀ to A and (V₁ + V₂)c to b.

    It has no intercept unless the contexts hold a constant. Without contexts, c is 1.
    """

    feedback = "full"
    reads_context = True
    algorithm = Algorithm("ridge", start, choose, learn)

    def __init__(self, penalty: float = 1.0) -> None:
        self.penalty = real_number("penalty", penalty, 1e-6)

    @property
    def parameters(self) -> Parameters:
        return Parameters(float(self.penalty))

    def new_state(self, games: int, extent: Extent) -> Regression:
        return regression.new_regressions(games, max(extent.features, 1))
