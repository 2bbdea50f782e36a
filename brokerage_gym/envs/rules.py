"""The rules of the game, as kernels over one record for each game. Every env and the evaluator call these."""

from typing import Any, TypeAlias

import numpy as np

from brokerage_gym.basics.arrays import Array, Flags, Floats, Integers, Keys
from brokerage_gym.basics.jit import compiled, inlined
from brokerage_gym.basics.streams import child_key, uniform
from brokerage_gym.markets.table import (
    OPTIMAL_GAIN,
    OPTIMAL_PRICE,
    draw_valuation,
    expected_gain,
    locate,
    on_price_grid,
    warm_up,
)

REWARDS = ("gain", "expected_gain", "regret")
GAIN_REWARD, EXPECTED_GAIN_REWARD, REGRET_REWARD = range(3)
LEDGER_KEYS = ("regret", "cumulative_regret", "realized_regret")
REGRET, CUMULATIVE_REGRET, REALIZED_REGRET = range(3)

GAME = np.dtype(
    [
        ("key", np.uint64),  # decides this episode's valuations
        ("first", np.float64),
        ("second", np.float64),
        ("price", np.float64),
        ("played", np.int32),
        ("horizon", np.int32),
        ("last_round", np.int32),  # the horizon, or an earlier time limit
        ("knot", np.int32),  # where the last price lay in the market's table
        ("clipped", np.int32),
        ("two_bit", np.bool_),
        ("reward", np.int8),
        ("keeps_ledger", np.bool_),
    ],
    align=True,
)
Game: TypeAlias = Any  # one record of dtype GAME


@inlined
def gain_from_trade(price: float, first: float, second: float) -> float:
    low, high = min(first, second), max(first, second)
    return (high - low) * ((low <= price) & (price <= high))


@inlined
def feedback(game: Game) -> tuple[float, float]:
    if game.two_bit:
        return 1.0 * (game.price <= game.first), 1.0 * (game.price <= game.second)
    return game.first, game.second


@inlined
def traders(game: Game, table: Floats, played: int) -> tuple[float, float]:
    """The valuations of the round after `played` rounds."""
    first, second = uniform(game.key, 2 * played), uniform(game.key, 2 * played + 1)
    return draw_valuation(table, first), draw_valuation(table, second)


@inlined
def draw_ahead(game: Game, table: Floats, valuations: Floats) -> None:
    """`traders` for the next rounds, side by side. The random numbers come first, so that they use SIMD."""
    count = min(len(valuations), 2 * (game.last_round - game.played))
    key, position = game.key, 2 * game.played
    valuations[0] = warm_up(table, count)
    for ahead in range(count):
        valuations[ahead] = uniform(key, position + ahead)
    for ahead in range(count):
        valuations[ahead] = draw_valuation(table, valuations[ahead])


@inlined
def post_price(game: Game, table: Floats, ledger: Floats, price: float) -> float:
    """Post a finite price to the traders `game.first` and `game.second`, and return the reward."""
    game.clipped += (price < 0.0) | (price > 1.0)
    price = game.price = on_price_grid(price)
    first, second = game.first, game.second
    game.played += 1
    gain = gain_from_trade(price, first, second)
    if not game.keeps_ledger:
        return gain
    game.knot = locate(table, price, game.knot)
    worth = expected_gain(table, price, game.knot)
    regret = float(max(table[OPTIMAL_GAIN] - worth, 0.0))
    ledger[REGRET] = regret
    ledger[CUMULATIVE_REGRET] += regret
    ledger[REALIZED_REGRET] += gain_from_trade(table[OPTIMAL_PRICE], first, second) - gain
    if game.reward == GAIN_REWARD:
        return gain
    return worth if game.reward == EXPECTED_GAIN_REWARD else 0.0 - regret


@inlined
def play_round(game: Game, table: Floats, ledger: Floats, price: float) -> float:
    game.first, game.second = traders(game, table, game.played)
    return post_price(game, table, ledger, price)


@inlined
def write_observation(game: Game, observation: Floats) -> None:
    if game.played == 0:
        observation[0] = observation[1] = 0.0
    else:
        observation[0], observation[1] = feedback(game)
    observation[2], observation[3] = game.price, game.played / game.horizon


@compiled
def next_episode_keys(
    seeds: Keys, episodes: Integers, slots: Integers, market_keys: Keys, keys: Keys
) -> None:
    """Markets and valuations depend on the seed and the episode's number, and on nothing else."""
    for slot in slots:
        episode = child_key(child_key(seeds[slot], 0), episodes[slot])
        market_keys[slot], keys[slot] = child_key(episode, 0), child_key(episode, 1)


@compiled
def begin_episodes(games: Array, ledgers: Floats, episodes: Integers, slots: Integers, keys: Keys) -> None:
    for slot in slots:
        game = games[slot]
        game.key = keys[slot]
        game.first = game.second = game.price = 0.0
        game.played = game.knot = game.clipped = 0
        episodes[slot] += 1
        for entry in range(len(LEDGER_KEYS)):
            ledgers[slot, entry] = 0.0


@compiled
def observe_all(games: Array, observations: Floats) -> None:
    for slot in range(len(games)):
        write_observation(games[slot], observations[slot])


@compiled
def play_one(games: Array, table: Floats, ledger: Floats, price: float, observation: Floats) -> float:
    reward = play_round(games[0], table, ledger, price)
    write_observation(games[0], observation)
    return reward


@compiled
def play_all(
    games: Array,
    tables: Floats,
    offsets: Integers,
    ledgers: Floats,
    upcoming: Floats,
    prices: Floats,
    observations: Floats,
    rewards: Floats,
    terminated: Flags,
    truncated: Flags,
    time_limit: int,
) -> int:
    """Play a round of each unfinished game, and return how many that round finished.

    If the price for game i is not finite, nothing is played and the result is -1 - i.
    A row of `upcoming` holds a game's valuations for a block of rounds. Its length is a power of two.
    """
    for slot in range(len(games)):
        if not np.isfinite(prices[slot]) and games[slot].played < games[slot].last_round:
            return -1 - slot
    in_block = upcoming.shape[1] // 2 - 1
    for slot in range(len(games)):
        if games[slot].played & in_block == 0:
            draw_ahead(games[slot], tables[offsets[slot] :], upcoming[slot])
    finished = 0
    for slot in range(len(games)):
        game = games[slot]
        if game.played < game.last_round:
            at = np.uint64(2 * (game.played & in_block))
            game.first, game.second = upcoming[slot, at], upcoming[slot, at + np.uint64(1)]
            rewards[slot] = post_price(game, tables[offsets[slot] :], ledgers[slot], prices[slot])
            write_observation(game, observations[slot])
            terminated[slot], truncated[slot] = game.played == game.horizon, game.played == time_limit
            finished += game.played == game.last_round
        else:
            rewards[slot], terminated[slot], truncated[slot] = 0.0, False, False
    return finished
