"""`contextual`: two bits and contexts, told only the horizon. Its regret is measured, not proved.

A Bayesian logistic regression learns the slopes from every round, whatever its price. Only the distance from
that line to the mean needs probes, and `adaptive` finds it.
"""

from typing import NamedTuple

from brokerage_gym.agents import floating
from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts import regression
from brokerage_gym.agents.parts.bits import weigh_bits
from brokerage_gym.basics.jit import inlined

# Tuned on "context", on priors like it with d from 2 to 20, and on no test prior.
_SLOPES_VARIANCE, _INTERCEPT_VARIANCE = 0.075, 0.04  # The first is shared among the features.
_WARM_UP = 2.6  # rounds for each weight
_HABITS = floating.Habits(
    first_scale=0.045,
    guess_bits=50.0,
    guess_rounds=260.0,
    head_start=80,
    appetite=0.85,
    scale_factor=0.6,
    scale_reach=3.0,
    skew=1.35,
)


class State(NamedTuple):
    line: regression.Regression
    shape: floating.State


@inlined
def start(state: State, turn: Turn) -> None:
    line, features = state.line, len(turn.context)
    regression.clear(line, _SLOPES_VARIANCE / max(features, 1))
    line.inputs[0], line.weights[0], line.covariance[0, 0] = 1.0, 0.5, _INTERCEPT_VARIANCE
    floating.start(state.shape, turn, _HABITS, int(_WARM_UP * (1 + features)))


@inlined
def choose(state: State, turn: Turn) -> float:
    for feature in range(len(turn.context)):
        state.line.inputs[1 + feature] = turn.context[feature] - 0.5
    price = floating.choose(state.shape, turn, _HABITS, regression.prediction(state.line), 1.0)
    return min(max(price, 0.0), 1.0)


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    distance, variance = floating.learn(state.shape, turn, seen), regression.variance(state.line)
    _, step, information = weigh_bits(distance, variance, state.shape.frame.scale, seen.first + seen.second)
    regression.update(state.line, step, information)


class Contextual(CompiledAgent):
    """Fits a line through the contexts, with its own intercept, and probes for the distance to the mean."""

    feedback = "twobit"
    reads_context = True
    algorithm = Algorithm("contextual", start, choose, learn)

    def new_state(self, games: int, extent: Extent) -> State:
        return State(
            regression.new_regressions(games, 1 + extent.features), floating.new_state(games, extent)
        )
