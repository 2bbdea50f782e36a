"""One round of many games. Their tables do not fit in the processor's cache, so it asks for them early."""

import numpy as np

from brokerage_gym.basics.arrays import Array, Flags, Floats, Record
from brokerage_gym.basics.jit import compiled, inlined, prefetch
from brokerage_gym.basics.streams import uniform
from brokerage_gym.game import rules
from brokerage_gym.game.feedback import OBSERVATION_SIZE
from brokerage_gym.markets.table import LINE, SUMMARY_SIZE, draw_valuation, prefetch_gain, prefetch_sampler
from brokerage_gym.markets.timetable import HEADER_SIZE, STAGE_SIZE, prefetch_rows

_SMALL_TABLE = 24 * LINE  # as those of the training priors' noise are
_AHEAD = 16  # games, which take about as long as a read from memory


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
    finished, in_block = 0, upcoming.shape[1] // 2 - 1
    _refill(games, tables, upcoming, in_block)
    for slot in range(len(games)):
        game, soon = games[slot], _ahead_of(games, slot)
        prefetch(upcoming[soon], 2 * (games[soon].played & in_block))
        if game.keeps_ledger:
            _prefetch_start(games[_ahead_of(games, soon)], tables)
            _prefetch_round(games[soon], tables, prices[soon])
        if game.played < game.last_round:
            at = np.uint64(2 * (game.played & in_block))
            game.first, game.second = upcoming[slot, at], upcoming[slot, at + np.uint64(1)]
            start, shift = game.table, 0.0
            if game.moves and game.keeps_ledger:
                start, shift, _ = rules.locate_round(game, tables, game.played)
            rewards[slot] = rules.post_price(game, ledgers[slot], tables[start:], shift, prices[slot])
            terminated[slot], truncated[slot] = game.played == game.horizon, game.played == time_limit
            finished += game.played == game.last_round
            rules.write_observation(game, observations[slot])
        else:
            rewards[slot], terminated[slot], truncated[slot] = 0.0, False, False
    if observations.shape[1] > OBSERVATION_SIZE:
        _write_contexts(games, tables, observations)
    return finished


@inlined
def _ahead_of(games: Array, slot: int) -> int:
    return min(slot + _AHEAD, len(games) - 1)


@inlined
def _prefetch_start(game: Record, tables: Floats) -> None:
    """A table's summary, or a timetable's header and its first stage."""
    for at in (0, SUMMARY_SIZE - 1, game.moves * (HEADER_SIZE + STAGE_SIZE - 1)):
        prefetch(tables[game.table :], at)


@inlined
def _prefetch_round(game: Record, tables: Floats, price: float) -> None:
    """What counting its regret will read."""
    if not game.moves:
        prefetch_gain(tables[game.table :], price)
        return
    start, _, context = rules.locate_round(game, tables, game.played)
    prefetch(tables[context:], -1)  # A row's value lies before its context.
    for at in range(0, _SMALL_TABLE, LINE):
        prefetch(tables[start:], at)


@inlined
def _refill(games: Array, tables: Floats, upcoming: Floats, in_block: int) -> None:
    """Draw for each game that starts a block, while the next one's table loads."""
    waiting, draws = -1, upcoming.shape[1]
    for slot in range(len(games) + 1):
        if slot < len(games):
            if games[slot].played & in_block:
                continue
            prefetch_sampler(rules.table_of(games[slot], tables), draws)
            if games[slot].moves:
                prefetch_rows(tables[games[slot].table :], draws)
        if waiting >= 0:
            _draw_block(games[waiting], tables, upcoming[waiting])
        waiting = slot


@inlined
def _draw_block(game: Record, tables: Floats, valuations: Floats) -> None:
    """What `draw_traders` would draw in the next rounds. The uniforms come first, so that they use SIMD."""
    count = min(len(valuations), 2 * (game.last_round - game.played))
    key, position = game.key, 2 * game.played
    for ahead in range(count):
        valuations[ahead] = uniform(key, position + ahead)
    if not game.moves:
        table = tables[game.table :]
        for ahead in range(count):
            valuations[ahead] = draw_valuation(table, valuations[ahead])
        return
    for ahead in range(0, count, 2):
        place = rules.locate_round(game, tables, game.played + (ahead >> 1))
        for at in (ahead, ahead + 1):
            valuations[at] = rules.valuation_at(tables, place, valuations[at])


@inlined
def _write_contexts(games: Array, tables: Floats, observations: Floats) -> None:
    """Each row notes where its context starts, and is filled once that has had time to load."""
    for slot in range(len(games) + _AHEAD):
        if slot < len(games):
            _prefetch_start(games[_ahead_of(games, slot)], tables)
            start = rules.locate_round(games[slot], tables, games[slot].played).context
            observations[slot, OBSERVATION_SIZE] = start
            for at in (0, observations.shape[1] - OBSERVATION_SIZE - 1):
                prefetch(tables[start:], at)
        if slot >= _AHEAD:
            row = observations[slot - _AHEAD, OBSERVATION_SIZE:]
            rules.copy_context(games[slot - _AHEAD], tables, np.uint64(row[0]), row)
