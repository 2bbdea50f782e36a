"""`learned`: a network that was trained from random weights, and holds no algorithm of ours.

From time to time it is shown counts of what has been seen, at knots around a centre that it chose itself. It
answers with a new centre and, with two bits, the share of rounds to post at each knot. How to estimate the
best price, and when and where to explore, are all in the weights. train/learned.py makes them.
"""

import math
import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts.network import Network, forward, new_scratch, open_policy, pack_network
from brokerage_gym.basics.arrays import Floats, Floats32, Record, record
from brokerage_gym.basics.checks import one_of
from brokerage_gym.basics.jit import inlined, record_at, subroutine
from brokerage_gym.basics.streams import GOLDEN_RATIO
from brokerage_gym.game.feedback import FEEDBACK_MODELS

LEARNED_FORMAT = 2
SIDE = 16
KNOTS = 2 * SIDE + 1
"""Knot SIDE ± j lies (j / SIDE)² from the centre, so they are finest near it."""
GROWTH = {"full": 0.02, "twobit": 0.15}
"""To save time, the network looks again only when the history has grown by this share."""
_LONGEST_CLOCK = 10_000
_BATCH = 256

FEATURES = record(
    **dict.fromkeys(["balance", "log_count", "running_balance", "inside"], (np.float32, KNOTS)),
    **dict.fromkeys(["centre", "log_played", "log_left"], np.float32),
)
OUTPUTS = record(shift=np.float32, gate=np.float32, logits=(np.float32, KNOTS))
LOOK = record(
    began=np.int64,
    ends=np.int64,
    old_centre=float,
    centre=float,
    accepts=(float, KNOTS),
    rejects=(float, KNOTS),  # With full feedback, these count the valuations.
    shares_below=(float, KNOTS + 1),
)
_POINT = record(price=np.float32, accepts=np.float32)


class Parameters(NamedTuple):
    network: Network
    sees_bits: bool
    growth: float


class State(NamedTuple):
    look: Record
    history: Record  # each round's price and share of accepts, or each valuation
    places: Floats  # of a batch of those
    features: Floats32
    scratch: Floats32


@inlined
def start(state: State, turn: Turn) -> None:
    state.look.centre, state.look.ends = 0.5, 0


@inlined
def choose(state: State, turn: Turn) -> float:
    look = state.look
    if turn.played >= look.ends:
        look.began, look.ends = turn.played, turn.played + max(1, int(turn.parameters.growth * turn.played))
        _count(state, turn)
        _describe(look, turn, record_at(state.features, 0, FEATURES))
        forward(turn.parameters.network, state.features, state.scratch)
        _adopt(look, record_at(state.scratch[0], 0, OUTPUTS), turn.parameters.sees_bits)
    if not turn.parameters.sees_bits:
        return float(look.centre)
    level, knot, below = (0.5 + turn.played * GOLDEN_RATIO) % 1.0, SIDE, look.shares_below
    while level < below[knot]:
        knot -= 1
    while level >= below[knot + 1]:
        knot += 1
    return price_near(look.centre, knot, (level - below[knot]) / (below[knot + 1] - below[knot]))


@inlined
def learn(state: State, turn: Turn, seen: Seen) -> None:
    history, last = state.history, turn.played - 1
    if turn.parameters.sees_bits:
        history[last].price, history[last].accepts = seen.price, (seen.first + seen.second) / 2.0
    else:
        history[2 * last].price, history[2 * last + 1].price = seen.first, seen.second


@inlined
def price_near(centre: float, knot: int, along: float) -> float:
    """The centre itself, or a price in another knot's cell, for `along` from 0 to 1."""
    steps = (knot - SIDE + along - 0.5) / SIDE if knot != SIDE else 0.0
    return min(max(centre + steps * abs(steps), 0.0), 1.0)


@inlined
def place_of(offset: float) -> float:
    """Where an offset from the centre lies among the knots, interpolated between them."""
    scaled = abs(offset) * SIDE**2
    step = min(np.floor(math.sqrt(scaled)), SIDE - 1.0)
    return SIDE + math.copysign(step + (scaled - step * step) / (2.0 * step + 1.0), offset)


@inlined
def knot_below(place: float) -> tuple[np.uint64, float]:
    """The knot at or below a place, and how far the place lies towards the next."""
    knot = min(int(place), KNOTS - 2)
    return np.uint64(knot), place - knot


@inlined
def balance(accepts: float, rejects: float) -> float:
    return (accepts - rejects) / (accepts + rejects + 0.5)


@inlined
def log_count(count: float) -> float:
    return 0.3 * math.log(1.0 + count)


@subroutine
def _count(state: State, turn: Turn) -> None:
    """Share each point of the history between its two knots."""
    accepts, rejects, centre = state.look.accepts, state.look.rejects, state.look.centre
    for knot in range(KNOTS):
        accepts[knot] = rejects[knot] = 0.0
    history = state.history[: turn.played if turn.parameters.sees_bits else 2 * turn.played]
    for first in range(0, len(history), _BATCH):
        points = history[first : first + _BATCH]
        for index in range(len(points)):  # A loop of its own, so that it uses SIMD.
            state.places[index] = place_of(points[index].price - centre)
        for index in range(len(points)):
            low, upper = knot_below(state.places[index])
            for own, share in ((low, 1.0 - upper), (low + np.uint64(1), upper)):
                rejects[own] += share * (1.0 - points[index].accepts)
                if turn.parameters.sees_bits:
                    accepts[own] += share * points[index].accepts


@subroutine
def _describe(look: Record, turn: Turn, features: Record) -> None:
    above, below, valuations = 0.0, 0.0, 2.0 * turn.played
    for accepts in look.accepts:
        above += accepts
    for knot in range(KNOTS):
        accepts, rejects, step = look.accepts[knot], look.rejects[knot], knot - SIDE
        below += rejects
        if turn.parameters.sees_bits:
            features.balance[knot], features.running_balance[knot] = (
                balance(accepts, rejects),
                balance(above, below),
            )
        else:
            features.balance[knot] = 5.0 * rejects / (valuations + 0.5)
            features.running_balance[knot] = balance(
                valuations - below + rejects / 2.0, below - rejects / 2.0
            )
        above -= accepts
        room = (1.0 - look.centre if step > 0 else look.centre) if step else 1.0
        features.inside[knot] = (
            min(max((room * SIDE**2 - step * step) / (4 * abs(step) + 1), -0.5), 0.5) - 0.5
        )
        features.log_count[knot] = log_count(accepts + rejects)
    features.centre = 4.0 * look.centre - 2.0
    features.log_played = 0.5 * math.log1p(min(turn.played, _LONGEST_CLOCK)) - 2.0
    features.log_left = 0.5 * math.log1p(min(turn.horizon - turn.played, _LONGEST_CLOCK)) - 3.0


@subroutine
def _adopt(look: Record, answer: Record, has_shares: bool) -> None:
    move = answer.shift / (1.0 + math.exp(2.0 - answer.gate))
    look.old_centre, look.centre = look.centre, min(max(look.centre + move, 0.0), 1.0)
    if not has_shares:
        return
    highest, below = answer.logits[0], look.shares_below
    for logit in answer.logits:
        highest = max(highest, logit)
    for knot in range(KNOTS):
        below[knot + 1] = below[knot] + math.exp(answer.logits[knot] - highest)
    for knot in range(1, KNOTS + 1):
        below[knot] /= below[KNOTS]


def new_state(parameters: Parameters, games: int, horizon: int) -> State:
    history = np.zeros((games, horizon if parameters.sees_bits else 2 * horizon), _POINT)
    features = np.zeros((games, FEATURES.itemsize // 4), np.float32)
    places, scratch = np.zeros((games, _BATCH)), new_scratch(parameters.network, games)
    return State(np.zeros(games, LOOK), history, places, features, scratch)


class LearnedPolicy(CompiledAgent):
    """A policy that train/learned.py wrote to `path`. It sees only feedback, and has no noise."""

    feedback: str
    algorithm = Algorithm("learned", start, choose, learn)

    def __init__(self, path: str | os.PathLike[str]) -> None:
        with open_policy(path, LEARNED_FORMAT) as arrays:
            self.feedback = one_of("feedback", str(arrays["feedback"]), GROWTH)
            self.network = pack_network(arrays, FEATURES.itemsize // 4, OUTPUTS.itemsize // 4)

    @classmethod
    def shipped(cls, feedback: str) -> "LearnedPolicy":
        """The agent `learned`."""
        return cls(
            Path(__file__).with_name("weights") / f"learned-{one_of('feedback', feedback, GROWTH)}.npz"
        )

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.network, FEEDBACK_MODELS[self.feedback].shows_bits, GROWTH[self.feedback])

    def new_state(self, games: int, extent: Extent) -> State:
        return new_state(self.parameters, games, extent.horizon)
