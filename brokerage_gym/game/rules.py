"""The rules of the game, as kernels over one record for each game. Every env and the evaluator call these."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats, Integers, Keys, Record, record
from brokerage_gym.basics.jit import compiled, inlined, pasted, record_at, specialised
from brokerage_gym.basics.streams import child_key, uniform
from brokerage_gym.game.feedback import ACCEPTANCES, OBSERVATION, OBSERVATION_SIZE, VALUATIONS
from brokerage_gym.markets.table import (
    draw_valuation,
    expected_gain,
    locate,
    on_price_grid,
    summary,
)
from brokerage_gym.markets.timetable import find_round, is_timetable

REWARDS = ("gain", "expected_gain", "regret")
GAIN_REWARD, EXPECTED_GAIN_REWARD, REGRET_REWARD = range(3)

GAME = record(
    key=np.uint64,  # decides this episode's valuations
    table=np.uint64,  # where the market's table, or the schedule's timetable, starts
    first=float,
    second=float,
    price=float,
    played=np.int32,
    horizon=np.int32,
    last_round=np.int32,  # the horizon, or an earlier time limit
    knot=np.int32,  # where the last price lay in the table
    clipped=np.int32,
    reveals=np.int8,
    reward=np.int8,
    keeps_ledger=bool,
    moves=bool,  # it plays a schedule
)
LEDGER = record(regret=float, cumulative_regret=float, realized_regret=float)
LEDGER_KEYS = tuple(LEDGER.names or ())
STREAM = record(seed=np.uint64, episode=np.int64)


class Place(NamedTuple):
    """Where a round's table and its context start, and how far the table is shifted."""

    table: np.uint64
    shift: float
    context: np.uint64


@inlined
def locate_round(game: Record, tables: Floats, played: int) -> Place:
    """All sampling and all regret go through here. Past the horizon it is the last round."""
    if not game.moves:
        return Place(game.table, 0.0, game.table)
    played = min(played, game.horizon - 1)
    table, shift, context = find_round(tables[game.table :], game.key, played, game.horizon)
    return Place(game.table + np.uint64(table), shift, game.table + np.uint64(context))


@pasted
def table_of(game: Record, tables: Floats) -> Floats:
    """The table of the round about to be played."""
    return tables[locate_round(game, tables, game.played).table :]


@inlined
def best_price(table: Floats, shift: float) -> float:
    return on_price_grid(summary(table).mean + shift) if shift else float(summary(table).optimal_price)


@inlined
def valuation_at(tables: Floats, place: Place, chance: float) -> float:
    valuation = draw_valuation(tables[place.table :], chance)
    return min(max(valuation + place.shift, 0.0), 1.0) if place.shift else valuation  # It clips round-off.


@inlined
def gain_from_trade(price: float, first: float, second: float) -> float:
    low, high = min(first, second), max(first, second)
    return (high - low) * ((low <= price) & (price <= high))


@inlined
def feedback(reveals: int, price: float, first: float, second: float) -> tuple[float, float]:
    if reveals == ACCEPTANCES:
        return 1.0 * (price <= first), 1.0 * (price <= second)
    return (first, second) if reveals == VALUATIONS else (np.nan, np.nan)


@inlined
def last_feedback(game: Record) -> tuple[float, float]:
    return feedback(game.reveals, game.price, game.first, game.second)


@inlined
def post_price(game: Record, ledger: Record, table: Floats, shift: float, price: float) -> float:
    """Post a finite price to the traders `game.first` and `game.second`, and return the reward."""
    game.clipped += (price < 0.0) | (price > 1.0)
    price = game.price = on_price_grid(price)
    first, second = game.first, game.second
    game.played += 1
    gain = gain_from_trade(price, first, second)
    if not game.keeps_ledger:
        return gain
    unshifted = min(max(price - shift, 0.0), 1.0) if shift else price
    game.knot = locate(table, unshifted, game.knot)
    worth = expected_gain(table, unshifted, game.knot)
    regret = ledger.regret = float(max(summary(table).optimal_gain - worth, 0.0))
    ledger.cumulative_regret += regret
    ledger.realized_regret += gain_from_trade(best_price(table, shift), first, second) - gain
    if game.reward == GAIN_REWARD:
        return gain
    return worth if game.reward == EXPECTED_GAIN_REWARD else 0.0 - regret


@inlined
def draw_traders(game: Record, tables: Floats, place: Place, played: int) -> tuple[float, float]:
    first, second = uniform(game.key, 2 * played), uniform(game.key, 2 * played + 1)
    return valuation_at(tables, place, first), valuation_at(tables, place, second)


@inlined
def play_round(game: Record, ledger: Record, tables: Floats, price: float) -> float:
    place = locate_round(game, tables, game.played)
    game.first, game.second = draw_traders(game, tables, place, game.played)
    return post_price(game, ledger, tables[place.table :], place.shift, price)


@inlined
def write_observation(game: Record, row: Floats) -> None:
    observation = record_at(row, 0, OBSERVATION)
    observation.first, observation.second = last_feedback(game) if game.played else (0.0, 0.0)
    observation.price, observation.progress = game.price, game.played / game.horizon


@inlined
def write_context(game: Record, tables: Floats, row: Floats) -> None:
    """Fill `row` with the context of the round about to be played, or with zeros after the last."""
    if len(row):
        copy_context(game, tables, locate_round(game, tables, game.played).context, row)


@inlined
def copy_context(game: Record, tables: Floats, start: np.uint64, row: Floats) -> None:
    for feature in range(len(row)):
        row[feature] = tables[start + np.uint64(feature)] * (game.played < game.horizon)


@inlined
def _episode_key(stream: Record) -> np.uint64:
    """Markets and valuations depend on the seed and the episode's number, and on nothing else."""
    return child_key(child_key(stream.seed, 0), stream.episode)


@compiled
def next_market_keys(streams: Array, slots: Integers, keys: Keys) -> None:
    for slot in slots:
        keys[slot] = child_key(_episode_key(streams[slot]), 0)


@compiled
def begin_episodes(
    games: Array, ledgers: Array, streams: Array, tables: Floats, starts: Integers, slots: Integers
) -> None:
    for slot in slots:
        game, ledger = games[slot], ledgers[slot]
        game.key, game.table = child_key(_episode_key(streams[slot]), 1), starts[slot]
        game.moves = is_timetable(tables[game.table :])
        game.first = game.second = game.price = 0.0
        game.played = game.knot = game.clipped = 0
        ledger.regret = ledger.cumulative_regret = ledger.realized_regret = 0.0
        streams[slot].episode += 1


@compiled
def observe_some(games: Array, tables: Floats, slots: Integers, observations: Floats) -> None:
    for slot in slots:
        write_observation(games[slot], observations[slot])
        write_context(games[slot], tables, observations[slot, OBSERVATION_SIZE:])


@compiled
def round_facts(games: Array, tables: Floats, slot: int, played: int) -> tuple[np.uint64, float, float]:
    """Where a round's table starts, its shift and its best price."""
    start, shift, _ = locate_round(games[slot], tables, played)
    return start, shift, best_price(tables[start:], shift)


@compiled
def add_markets(games: Array, tables: Floats, rounds: Integers, totals: Floats) -> None:
    for slot in range(len(games)):
        for number in rounds:
            start, shift, _ = locate_round(games[slot], tables, number - 1)
            totals[slot, 0] += summary(tables[start:]).mean + shift
            totals[slot, 1] += summary(tables[start:]).optimal_gain


@compiled
def _play_one(games: Array, ledgers: Array, tables: Floats, price: float, observation: Floats) -> float:
    """Play a round of the first game, and return the reward."""
    reward = play_round(games[0], ledgers[0], tables, price)
    write_observation(games[0], observation)
    write_context(games[0], tables, observation[OBSERVATION_SIZE:])
    return reward


@functools.cache
def round_player() -> Callable[[Array, Array, Floats, float, Floats], float]:
    return specialised(_play_one, np.zeros(1, GAME), np.zeros(1, LEDGER), np.zeros(1), 0.0, np.zeros(1))
