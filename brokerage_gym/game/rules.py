"""The rules of the game, as kernels over one record for each game. Every env and the evaluator call these."""

import functools
from collections.abc import Callable

import numpy as np

from brokerage_gym.basics.arrays import Array, Flags, Floats, Integers, Keys, Record, record
from brokerage_gym.basics.jit import compiled, inlined, pasted, record_at, specialised
from brokerage_gym.basics.streams import child_key, uniform
from brokerage_gym.game.feedback import ACCEPTANCES, OBSERVATION, VALUATIONS
from brokerage_gym.markets.table import draw_valuation, expected_gain, locate, on_price_grid, summary, warm_up

REWARDS = ("gain", "expected_gain", "regret")
GAIN_REWARD, EXPECTED_GAIN_REWARD, REGRET_REWARD = range(3)

GAME = record(
    key=np.uint64,  # decides this episode's valuations
    table=np.uint64,  # where the market's table starts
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
)
LEDGER = record(regret=float, cumulative_regret=float, realized_regret=float)
LEDGER_KEYS = tuple(LEDGER.names or ())
STREAM = record(seed=np.uint64, episode=np.int64)


@pasted
def table_of(game: Record, tables: Floats) -> Floats:
    """The market of the round about to be played. All sampling and all regret go through here."""
    return tables[game.table :]


@inlined
def gain_from_trade(price: float, first: float, second: float) -> float:
    low, high = min(first, second), max(first, second)
    return (high - low) * ((low <= price) & (price <= high))


@inlined
def feedback(game: Record) -> tuple[float, float]:
    if game.reveals == ACCEPTANCES:
        return 1.0 * (game.price <= game.first), 1.0 * (game.price <= game.second)
    return (game.first, game.second) if game.reveals == VALUATIONS else (np.nan, np.nan)


@inlined
def post_price(game: Record, ledger: Record, table: Floats, price: float) -> float:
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
    regret = ledger.regret = float(max(summary(table).optimal_gain - worth, 0.0))
    ledger.cumulative_regret += regret
    ledger.realized_regret += gain_from_trade(summary(table).optimal_price, first, second) - gain
    if game.reward == GAIN_REWARD:
        return gain
    return worth if game.reward == EXPECTED_GAIN_REWARD else 0.0 - regret


@inlined
def play_round(game: Record, ledger: Record, tables: Floats, price: float) -> float:
    table, position = table_of(game, tables), 2 * game.played
    first, second = uniform(game.key, position), uniform(game.key, position + 1)
    game.first, game.second = draw_valuation(table, first), draw_valuation(table, second)
    return post_price(game, ledger, table, price)


@inlined
def _draw_ahead(game: Record, table: Floats, valuations: Floats) -> None:
    """What `play_round` would draw in the next rounds. The uniforms come first, so that they use SIMD."""
    count = min(len(valuations), 2 * (game.last_round - game.played))
    key, position = game.key, 2 * game.played
    valuations[0] = warm_up(table, count)
    for ahead in range(count):
        valuations[ahead] = uniform(key, position + ahead)
    for ahead in range(count):
        valuations[ahead] = draw_valuation(table, valuations[ahead])


@inlined
def _write_observation(game: Record, row: Floats) -> None:
    observation = record_at(row, 0, OBSERVATION)
    observation.first, observation.second = feedback(game) if game.played else (0.0, 0.0)
    observation.price, observation.progress = game.price, game.played / game.horizon


@inlined
def _episode_key(stream: Record) -> np.uint64:
    """Markets and valuations depend on the seed and the episode's number, and on nothing else."""
    return child_key(child_key(stream.seed, 0), stream.episode)


@compiled
def next_market_keys(streams: Array, slots: Integers, keys: Keys) -> None:
    for slot in slots:
        keys[slot] = child_key(_episode_key(streams[slot]), 0)


@compiled
def begin_episodes(games: Array, ledgers: Array, streams: Array, starts: Integers, slots: Integers) -> None:
    for slot in slots:
        game, ledger = games[slot], ledgers[slot]
        game.key, game.table = child_key(_episode_key(streams[slot]), 1), starts[slot]
        game.first = game.second = game.price = 0.0
        game.played = game.knot = game.clipped = 0
        ledger.regret = ledger.cumulative_regret = ledger.realized_regret = 0.0
        streams[slot].episode += 1


@compiled
def observe_all(games: Array, observations: Floats) -> None:
    for slot in range(len(games)):
        _write_observation(games[slot], observations[slot])


@compiled
def _play_one(games: Array, ledgers: Array, tables: Floats, price: float, observation: Floats) -> float:
    """Play a round of the first game, and return the reward."""
    reward = play_round(games[0], ledgers[0], tables, price)
    _write_observation(games[0], observation)
    return reward


@functools.cache
def round_player() -> Callable[[Array, Array, Floats, float, Floats], float]:
    return specialised(_play_one, np.zeros(1, GAME), np.zeros(1, LEDGER), np.zeros(1), 0.0, np.zeros(1))


@compiled
def play_all(
    games: Array,
    ledgers: Array,
    tables: Floats,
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
            _draw_ahead(games[slot], table_of(games[slot], tables), upcoming[slot])
    finished = 0
    for slot in range(len(games)):
        game = games[slot]
        if game.played < game.last_round:
            at = np.uint64(2 * (game.played & in_block))
            game.first, game.second = upcoming[slot, at], upcoming[slot, at + np.uint64(1)]
            rewards[slot] = post_price(game, ledgers[slot], table_of(game, tables), prices[slot])
            terminated[slot], truncated[slot] = game.played == game.horizon, game.played == time_limit
            finished += game.played == game.last_round
            _write_observation(game, observations[slot])
        else:
            rewards[slot], terminated[slot], truncated[slot] = 0.0, False, False
    return finished
