"""Three ways to play a batch of games to the end: a compiled agent, a Python agent and a policy.

Each writes the cumulative regret at `rounds` into `curves`, and shows its agent nothing but feedback.
"""

import functools
from collections.abc import Callable
from math import isfinite
from typing import Any

import numpy as np

from brokerage_gym.agents.base import Agent, brief, checked_price
from brokerage_gym.agents.compiled import Algorithm, CompiledAgent, Turn, compiled_for
from brokerage_gym.basics.arrays import Array, Floats, Floats32, Integers, Keys
from brokerage_gym.basics.checks import InputError
from brokerage_gym.envs.games import Games, round_player
from brokerage_gym.envs.rules import CUMULATIVE_REGRET, feedback, play_round
from brokerage_gym.envs.vector import BrokerageVectorEnv

Progress = Callable[[int], None]
"""Is told how many more rounds have been played."""

# Python sees Ctrl-C and shows progress only between kernel calls.
_ROUNDS_PER_CALL = 2**21


@functools.cache
def _player(algorithm: Algorithm) -> Any:
    def play(
        games: Array,
        tables: Floats,
        offsets: Integers,
        ledgers: Floats,
        memory: Floats,
        settings: Floats,
        noise: Keys,
        weights: Floats32,
        rounds: Integers,
        curves: Floats,
        slot: int,
    ) -> tuple[int, int]:
        """Play run after run from `slot` for a while. Return the slot reached and the rounds played."""
        budget = _ROUNDS_PER_CALL
        while slot < len(games):
            game, table, ledger = games[slot], tables[offsets[slot] :], ledgers[slot]
            for mark in range(len(rounds)):
                due = rounds[mark] - game.played
                for _ in range(min(due, budget)):
                    first, second = feedback(game)
                    played, horizon = int(np.int64(game.played)), int(np.int64(game.horizon))
                    turn = Turn(
                        played, horizon, first, second, game.price, settings[slot], noise[slot], weights
                    )
                    play_round(game, table, ledger, algorithm(memory, turn))
                if due > budget:
                    return slot, _ROUNDS_PER_CALL
                if due > 0:
                    budget -= due
                    curves[slot, mark] = ledger[CUMULATIVE_REGRET]
            slot += 1
        return slot, _ROUNDS_PER_CALL - budget

    return compiled_for(algorithm, play)


def play_compiled(
    agent: CompiledAgent, games: Games, noise: Keys, rounds: Integers, curves: Floats, progress: Progress
) -> None:
    horizon, size = int(rounds[-1]), len(curves)
    settings = np.empty(size)
    for slot in range(size if agent.needs else 1):
        brief(agent, games, slot)
        settings[slot:] = agent.setting(horizon)
    state = (
        games.records,
        games.bank.tables,
        games.bank.offsets,
        games.ledgers,
        agent.new_memory(1, horizon)[0],
    )
    slot = 0
    while slot < size:
        slot, played = _player(agent.algorithm)(*state, settings, noise, agent.weights, rounds, curves, slot)
        progress(played)


def play_python(
    new_agent: Callable[[], Agent],
    games: Games,
    noise: Keys,
    rounds: Integers,
    curves: Floats,
    progress: Progress,
) -> None:
    play, observation = round_player(), np.empty(4)
    bits_or_valuations, stretches = observation[:2].tolist, np.diff(rounds, prepend=0).tolist()
    for slot in range(len(curves)):
        agent = new_agent()
        brief(agent, games, slot)
        agent.reset(int(rounds[-1]), np.random.default_rng(int(noise[slot])))
        act, observe, sees_gain = agent.act, agent.observe, "gain" in agent.needs
        record, table, ledger = games.records[slot:], games.table(slot), games.ledgers[slot]
        for mark, stretch in enumerate(stretches):
            for _ in range(stretch):
                price = act()
                if type(price) is not float or not isfinite(price):
                    price = checked_price(agent, price)
                gain = play(record, table, ledger, price, observation)
                first, second = bits_or_valuations()
                if sees_gain:
                    observe((first, second), gain)
                else:
                    observe((first, second))
            curves[slot, mark] = ledger[CUMULATIVE_REGRET]
            progress(stretch)


def play_policy(
    predict: Callable[[Array, Any, Array], tuple[Any, Any]],
    envs: BrokerageVectorEnv,
    observations: Array,
    rounds: Integers,
    curves: Floats,
    progress: Progress,
) -> None:
    state, mark, size = None, 0, envs.num_envs
    for played in range(1, int(rounds[-1]) + 1):
        actions, state = predict(observations, state, np.full(size, played == 1))
        try:
            observations = envs.step(actions)[0]
        except InputError as error:
            raise InputError(f"the policy's action in round {played} is not valid: {error}") from None
        if played == rounds[mark]:
            curves[:, mark] = envs.games.ledgers[:, CUMULATIVE_REGRET]
            mark += 1
        progress(size)
