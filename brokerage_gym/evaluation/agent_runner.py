"""Playing an `Agent`, run after run. It is shown nothing but feedback, and what it declared that it needs."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, allocate, turn_of
from brokerage_gym.agents.batch import PLAYER
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.episode import Episode
from brokerage_gym.basics.arrays import Array, Floats, Integers, record
from brokerage_gym.basics.jit import compiled, row_of, specialised, variant
from brokerage_gym.basics.randomness import parts_of, reseed_generators, seed_globals
from brokerage_gym.game.feedback import OBSERVATION_SIZE
from brokerage_gym.game.games import Games
from brokerage_gym.game.rules import (
    GAME,
    LEDGER,
    best_price,
    draw_traders,
    feedback,
    last_feedback,
    locate_round,
    play_round,
    post_price,
    write_context,
)
from brokerage_gym.game.seats import Seat
from brokerage_gym.loading.entrants import Player
from brokerage_gym.markets.table import on_price_grid

Progress = Callable[[int], None]
"""Is told how many more rounds have been played."""

_ROUND = record(
    slot=np.uint32,
    played=np.int32,  # before this one
    table=np.uint64,
    shift=float,
    context=np.uint64,
    first=float,
    second=float,
    price=float,
)
_BLOCK = 2**13  # rounds, which fit in the processor's cache


@dataclass(frozen=True)
class Runs:
    """Games that have begun. Run `i` has the seed `env_seed + i`, and its agent has `agent_seed + i`."""

    games: Games
    env_seed: int
    agent_seed: int
    rounds: Integers
    curves: Floats
    """For the cumulative regret of each run at each of `rounds`."""
    progress: Progress


def play_agent(player: Player, runs: Runs) -> None:
    every_run = range(len(runs.curves))
    if player.is_kernel:
        return _play_compiled(player.example, runs, every_run)  # type: ignore[arg-type]
    shared = parts_of(player.example) if player.factory else {}
    contexts = runs.games.observe()[:, OBSERVATION_SIZE:]
    for slot in every_run:
        agent, seed = player.new_agent(), runs.agent_seed + slot
        if isinstance(agent, CompiledAgent) and agent.runs_compiled:
            _play_compiled(agent, runs, every_run[slot : slot + 1])
        else:
            # Whatever its constructor seeded would be the same in every run.
            reseed_generators(agent, seed, shared)
            seed_globals(seed)
            _play_episode(
                Episode(agent, runs.rounds.item(-1), seed, Seat(runs.games, slot), contexts[slot]), runs, slot
            )


def _play_compiled(agent: CompiledAgent, runs: Runs, slots: range) -> None:
    """Block by block: draw the traders, let the agent price them in turn, and then count its regret.

    So the game is compiled once, and not again inside each algorithm.
    """
    games, own, horizon = runs.games, slice(slots.start, slots.stop), runs.rounds.item(-1)
    players = np.zeros(len(slots), PLAYER)
    players["horizon"], players["seed"] = horizon, np.arange(slots.start, slots.stop) + runs.agent_seed
    agent.tell(players, games, slots)
    records, ledgers, curves, tables = (
        games.records[own],
        games.ledgers[own],
        runs.curves[own],
        games.tables.values,
    )
    state = allocate(agent.new_state, 1, Extent(horizon, games.features), type(agent).__name__)
    price_rounds, parameters = _pricer(agent.algorithm), agent.parameters
    total, mark = len(slots) * horizon, 0
    block = np.empty(min(_BLOCK, total), _ROUND)
    for first in range(0, total, _BLOCK):
        rounds = block[: total - first]
        _draw_rounds(records, tables, first, rounds)
        price_rounds(state, parameters, players, games.reveals, tables, games.features, rounds)
        mark = _settle_rounds(records, ledgers, tables, rounds, runs.rounds, mark, curves)
        runs.progress(len(rounds))


@compiled
def _draw_rounds(games: Array, tables: Floats, first: int, rounds: Array) -> None:
    """The runs follow one another, and `first` counts the rounds of them all."""
    slot, played = divmod(first, games[0].horizon)
    for own in rounds:
        place = locate_round(games[slot], tables, played)
        own.slot, own.played = slot, played
        own.table, own.shift, own.context = place
        own.first, own.second = draw_traders(games[slot], tables, place, played)
        slot, played = (slot, played + 1) if played + 1 < games[slot].horizon else (slot + 1, 0)


@functools.cache
def _pricer(algorithm: Algorithm) -> Any:
    name, start, choose, learn = algorithm

    @compiled
    @variant(name)
    def price_rounds(
        states: Any,
        parameters: Any,
        players: Array,
        reveals: int,
        tables: Floats,
        features: int,
        rounds: Array,
    ) -> None:
        state = row_of(states, 0)
        for own in rounds:
            player, context = players[own.slot], tables[own.context :][:features]
            if not np.isnan(player.best_price):
                player.best_price = best_price(tables[own.table :], own.shift)
            turn = turn_of(player, own.played, context, parameters)
            if not own.played:
                start(state, turn)
            own.price = choose(state, turn)
            price = on_price_grid(own.price)
            seen = Seen(price, *feedback(reveals, price, own.first, own.second))
            learn(state, turn_of(player, own.played + 1, context, parameters), seen)

    return price_rounds


@compiled
def _settle_rounds(
    games: Array, ledgers: Array, tables: Floats, rounds: Array, marks: Integers, mark: int, curves: Floats
) -> int:
    """Post the prices, and note the regret after each of `marks` rounds. Return the mark that is next."""
    for own in rounds:
        game, ledger = games[own.slot], ledgers[own.slot]
        game.first, game.second = own.first, own.second
        post_price(game, ledger, tables[own.table :], own.shift, own.price)
        if game.played == marks[mark]:
            curves[own.slot, mark] = ledger.cumulative_regret
            mark = (mark + 1) % len(marks)
    return mark


@compiled
def _answer(
    games: Array, ledgers: Array, tables: Floats, price: float, context: Floats
) -> tuple[float, float, float, float]:
    gain = play_round(games[0], ledgers[0], tables, price)
    write_context(games[0], tables, context)
    first, second = last_feedback(games[0])
    return first, second, games[0].price, gain


def _play_episode(episode: Episode, runs: Runs, slot: int) -> None:
    record, ledger, tables = runs.games.records[slot:], runs.games.ledgers[slot:], runs.games.tables.values
    answer, advance, price, played, curve = _fast_answer(), episode.advance, episode.first_price, 0, []
    total, context = ledger["cumulative_regret"].item, np.zeros(runs.games.features)
    for due in runs.rounds.tolist():
        for _ in range(due - played):
            first, second, posted, gain = answer(record, ledger, tables, price, context)
            price = advance(first, second, posted, gain, context)
        runs.progress(due - played)
        curve.append(total(0))
        played = due
    runs.curves[slot] = curve


@functools.cache
def _fast_answer() -> Any:
    return specialised(_answer, np.zeros(1, GAME), np.zeros(1, LEDGER), np.zeros(1), 0.0, np.zeros(1))
