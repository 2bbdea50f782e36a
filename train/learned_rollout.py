"""Playing agent `learned`, and estimating the gradient of its regret. The estimate uses the markets' truth.

Each look has two things to learn. The centre's gradient is that of its own regret. The gradient of a knot's
share is the cost of one more round there: that round's regret, plus what its bits would change in the regret
of all later centres. The network itself says how they would move, through its Jacobian.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np

from brokerage_gym.agents import learned
from brokerage_gym.agents.algorithm import Seen, untold_turn
from brokerage_gym.agents.learned import FEATURES, KNOTS, LOOK, balance, knot_below, log_count, price_near
from brokerage_gym.basics.arrays import Array, Floats, Floats32, Record
from brokerage_gym.basics.jit import row_of
from brokerage_gym.game.games import Games
from brokerage_gym.game.rules import last_feedback, play_round, table_of
from brokerage_gym.markets.table import cdf_parts, expected_gain, locate, summary

Compiler = Callable[[Callable[..., Any]], Callable[..., Any]]
# The package's kernels count no references, so one that keeps what they return must not either.
exact_kernel: Compiler = numba.njit(error_model="numpy", _nrt=False)
kernel: Compiler = numba.njit(error_model="numpy", fastmath={"contract", "arcp", "nsz"})
_SHARES_OF_ACCEPTS = (0.0, 0.5, 1.0)


class Rollout(NamedTuple):
    """A row for each episode, with an entry for each look."""

    looks: Array
    features: Floats32
    misses: Floats  # the centre, less the mean
    curvatures: Floats  # the regret of the look's rounds at the centre, divided by the square of the miss


def play(games: Games, parameters: learned.Parameters) -> Rollout:
    horizon, played, looks = int(games.horizons[0]), 0, 0
    while played < horizon:
        played, looks = played + max(1, int(parameters.growth * played)), looks + 1
    shape = len(games.records), looks
    features = np.empty((*shape, FEATURES.itemsize // 4), np.float32)
    rollout = Rollout(np.empty(shape, LOOK), features, np.empty(shape), np.empty(shape))
    _play(
        games.records,
        games.ledgers,
        games.tables.values,
        learned.new_state(parameters, 1, horizon),
        parameters,
        rollout,
    )
    return rollout


@kernel
def _regret(table: Floats, price: float) -> float:
    return float(summary(table).optimal_gain - expected_gain(table, price, locate(table, price, 0)))


@exact_kernel
def _play(
    games: Array,
    ledgers: Array,
    tables: Floats,
    states: learned.State,
    parameters: learned.Parameters,
    out: Rollout,
) -> None:
    state = row_of(states, 0)
    for slot, game in enumerate(games):
        table, horizon, number = table_of(game, tables), int(np.int64(game.horizon)), 0
        learned.start(state, untold_turn(0, horizon, table[:0], parameters))
        for played in range(horizon):
            price = learned.choose(state, untold_turn(played, horizon, table[:0], parameters))
            if state.look.began == played:
                out.looks[slot, number] = state.look
                for place, feature in enumerate(state.features):
                    out.features[slot, number, place] = feature
                miss, rounds = state.look.centre - summary(table).mean, min(state.look.ends, horizon) - played
                # Outside a narrow market regret is flat. A parabola through it still points to the mean.
                reach = np.copysign(max(abs(miss), 0.02 * summary(table).optimal_gain), miss)
                regret = _regret(table, min(max(summary(table).mean + reach, 0.0), 1.0))
                out.misses[slot, number], out.curvatures[slot, number] = (
                    miss,
                    rounds * max(regret, 0.0) / reach**2,
                )
                number += 1
            play_round(game, ledgers[slot], tables, price)
            turn = untold_turn(played + 1, horizon, table[:0], parameters)
            learned.learn(state, turn, Seen(game.price, *last_feedback(game)))


@kernel
def _moves(look: Record, slopes: Record, moves: Floats) -> None:
    """How far one more round at each knot, with each share of accepts, would have moved the look's centre."""
    above, below = np.cumsum(look.accepts[::-1])[::-1], np.cumsum(look.rejects)
    for knot in range(KNOTS):
        count = look.accepts[knot] + look.rejects[knot]
        moves[knot, :] = slopes.log_count[knot] * (log_count(count + 1.0) - log_count(count))
    for outcome, accepts in enumerate(_SHARES_OF_ACCEPTS):
        rejects, of_lower, of_higher = 1.0 - accepts, 0.0, 0.0
        for low in range(KNOTS):
            high, own, others = KNOTS - 1 - low, look.accepts[low], look.rejects[low]
            running = balance(above[low], below[low])
            moves[low, outcome] += of_lower + slopes.balance[low] * (
                balance(own + accepts, others + rejects) - balance(own, others)
            )
            moves[low, outcome] += slopes.running_balance[low] * (
                balance(above[low] + accepts, below[low] + rejects) - running
            )
            moves[high, outcome] += of_higher
            of_lower += slopes.running_balance[low] * (balance(above[low] + accepts, below[low]) - running)
            of_higher += slopes.running_balance[high] * (
                balance(above[high], below[high] + rejects) - balance(above[high], below[high])
            )


@kernel
def costs_of_a_round(
    games: Array, tables: Floats, rollout: Rollout, slopes: Array, alongs: Floats, foresight: float
) -> Floats32:
    """For each look and knot. `slopes` is the Jacobian of each look's centre with respect to its features."""
    size, count = rollout.looks.shape
    costs, changes = np.empty((size, count, KNOTS), np.float32), np.empty((count, KNOTS, 3))
    for slot in range(size):
        looks, table = rollout.looks[slot], table_of(games[slot], tables)
        for number in range(count):
            moves, miss = changes[number], rollout.misses[slot, number]
            _moves(looks[number], slopes[slot, number], moves)
            moves[:] = rollout.curvatures[slot, number] * moves * (2.0 * miss + moves)
        for number in range(count):
            for knot in range(KNOTS):
                price = price_near(looks[number].centre, knot, alongs[slot, number])
                no = cdf_parts(table, price, locate(table, price, 0))[0]
                none = one = both = 0.0
                for later in range(number + 1, count):
                    low, upper = knot_below(learned.place_of(price - looks[later].old_centre))
                    high = low + np.uint64(1)
                    none += changes[later, low, 0] + upper * (
                        changes[later, high, 0] - changes[later, low, 0]
                    )
                    one += changes[later, low, 1] + upper * (changes[later, high, 1] - changes[later, low, 1])
                    both += changes[later, low, 2] + upper * (
                        changes[later, high, 2] - changes[later, low, 2]
                    )
                afterwards = no * no * none + 2.0 * no * (1.0 - no) * one + (1.0 - no) ** 2 * both
                costs[slot, number, knot] = _regret(table, price) + foresight * afterwards
    return costs


@kernel
def lopsidedness(games: Array, tables: Floats) -> Floats:
    """For each market, how far the share of traders below the mean is from 1/2."""
    shares = np.empty(len(games))
    for slot, game in enumerate(games):
        table = table_of(game, tables)
        shares[slot] = cdf_parts(table, summary(table).mean, locate(table, summary(table).mean, 0))[0]
    return np.abs(shares - 0.5)
