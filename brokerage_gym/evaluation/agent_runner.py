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
from brokerage_gym.basics.arrays import Array, Floats, Integers
from brokerage_gym.basics.jit import compiled, row_of, specialised, variant
from brokerage_gym.basics.randomness import parts_of, reseed_generators, seed_globals
from brokerage_gym.game.feedback import OBSERVATION_SIZE
from brokerage_gym.game.games import Games
from brokerage_gym.game.rules import (
    GAME,
    LEDGER,
    best_price,
    context_of,
    feedback,
    locate_round,
    play_at,
    play_round,
    write_context,
)
from brokerage_gym.game.seats import Seat
from brokerage_gym.loading.entrants import Player

Progress = Callable[[int], None]
"""Is told how many more rounds have been played."""

# Python sees Ctrl-C and shows progress only between kernel calls.
_ROUNDS_PER_CALL = 2**21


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


@functools.cache
def _compiled_runner(algorithm: Algorithm) -> Any:
    name, start, choose, learn = algorithm

    @compiled
    @variant(name)
    def play(
        games: Array, ledgers: Array, tables: Floats, curves: Floats, rounds: Integers, agent: Any, slot: int
    ) -> tuple[int, int]:
        """Play run after run from `slot` for a while. Return the slot reached and the rounds played."""
        (states, players, parameters), budget = agent, _ROUNDS_PER_CALL
        state = row_of(states, 0)
        while slot < len(games):
            game, ledger, player = games[slot], ledgers[slot], players[slot]
            features = len(context_of(game, tables, 0))
            if not game.played:
                start(state, turn_of(player, 0, context_of(game, tables, 0), parameters))
            follows_market = game.moves and not np.isnan(player.best_price)
            for mark in range(len(rounds)):
                due = rounds[mark] - game.played
                for _ in range(min(due, budget)):
                    place = locate_round(game, tables, game.played)
                    context = tables[place.context :][:features]
                    if follows_market:
                        player.best_price = best_price(tables[place.table :], place.shift)
                    price = choose(state, turn_of(player, game.played, context, parameters))
                    play_at(game, ledger, tables, place, price)
                    learn(
                        state,
                        turn_of(player, game.played, context, parameters),
                        Seen(game.price, *feedback(game)),
                    )
                if due > budget:
                    return slot, _ROUNDS_PER_CALL
                if due > 0:
                    budget -= due
                    curves[slot, mark] = ledger.cumulative_regret
            slot += 1
        return slot, _ROUNDS_PER_CALL - budget

    return play


def _play_compiled(agent: CompiledAgent, runs: Runs, slots: range) -> None:
    games, own, horizon = runs.games, slice(slots.start, slots.stop), runs.rounds.item(-1)
    players = np.zeros(len(slots), PLAYER)
    players["horizon"], players["seed"] = horizon, np.arange(slots.start, slots.stop) + runs.agent_seed
    agent.tell(players, games, slots)
    arguments = games.records[own], games.ledgers[own], games.tables.values, runs.curves[own], runs.rounds
    state, slot = allocate(agent.new_state, 1, Extent(horizon, games.features), type(agent).__name__), 0
    while slot < len(slots):
        slot, played = _compiled_runner(agent.algorithm)(*arguments, (state, players, agent.parameters), slot)
        runs.progress(played)


@compiled
def _answer(
    games: Array, ledgers: Array, tables: Floats, price: float, context: Floats
) -> tuple[float, float, float, float]:
    gain = play_round(games[0], ledgers[0], tables, price)
    write_context(games[0], tables, context)
    first, second = feedback(games[0])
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
