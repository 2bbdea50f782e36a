"""What the `BrokerageRL` IDs show of their games."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.agents.algorithm import Extent, Seen, allocate, untold_turn
from brokerage_gym.agents.guidance import GUIDANCE
from brokerage_gym.agents.parts.clock import FEATURE_BOUND, shows_whole_rounds
from brokerage_gym.basics.arrays import Array, Floats, Floats32, Integers, OwnsArrays
from brokerage_gym.basics.checks import one_of
from brokerage_gym.basics.jit import compiled, row_of, specialised, variant
from brokerage_gym.envs.bookkeeping import STATISTICS
from brokerage_gym.envs.fading import CONTEXT_STATISTICS, DRIFT_STATISTICS
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.game import rules
from brokerage_gym.game.feedback import OBSERVATION_SIZE
from brokerage_gym.game.games import Games

SUMMARIES = {
    "guided": GUIDANCE,
    "stationary": STATISTICS,
    "drift": DRIFT_STATISTICS,
    "context": CONTEXT_STATISTICS,
}
"""By the kind of ID and the feedback model. The only other observation is "raw"."""


def is_as_written(observations: Array, env_id: str, observation: str) -> bool:
    """Whether a batch can be as an env returned it, and not normalised."""
    if observation == "raw":
        return bool(((observations >= 0) & (observations <= 1)).all())
    summary = SUMMARIES[ENV_IDS[env_id].summary][ENV_IDS[env_id].feedback]
    return observations.shape[-1] == summary.size and shows_whole_rounds(observations, summary.features)


class Observer(OwnsArrays):
    """Follows a batch of games. Looking twice at one round changes nothing."""

    def __init__(self, games: Games, observation: str | None, kind: str) -> None:
        default = next(facts.observations[0] for facts in ENV_IDS.values() if facts.summary == kind)
        observation = one_of("observation", default if observation is None else observation, (default, "raw"))
        self._kind, self._states, size = (kind, games.feedback), None, len(games.records)
        space = gym.spaces.Box(0.0, 1.0, (games.observation_size,), np.float32)
        if observation != "raw":
            summary = SUMMARIES[kind][games.feedback]
            self._states = allocate(
                summary.new_state, size, Extent(int(games.horizons.max()), games.features), "the summary"
            )
            self._described, self._contexts = np.full(size, -1, np.int64), np.zeros((size, games.features))
            self._features = np.zeros((size, summary.size), np.float32)
            space = gym.spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (summary.size,), np.float32)
        self.spaces = space, gym.spaces.Box(-1.0, 1.0, (1,), np.float32)

    def observe(self, games: Games, raw: Floats) -> Floats32:
        """The observations that stand for `raw`, which is one row or a batch."""
        if self._states is None:
            return raw.astype(np.float32)
        _updater(*self._kind)(
            self._states, games.records, raw.ravel(), self._contexts, self._described, self._features
        )
        return self._features.copy() if raw.ndim == 2 else self._features[0].copy()


@functools.cache
def _updater(kind: str, feedback: str) -> Any:
    name, _, new_state, start, describe, learn = SUMMARIES[kind][feedback]

    @compiled
    @variant(name)
    def update(
        states: Any, games: Array, raw: Floats, contexts: Floats, described: Integers, features: Floats32
    ) -> None:
        for slot in range(len(games)):
            game, state, context = games[slot], row_of(states, slot), contexts[slot]
            if game.played != described[slot]:
                described[slot] = game.played
                # A summary is handed the clock, the contexts, the price and the feedback, and never the game.
                turn = untold_turn(game.played, game.horizon, context, ())
                if game.played:
                    learn(state, turn, Seen(game.price, *rules.last_feedback(game)))
                shown = raw[slot * (OBSERVATION_SIZE + len(context)) + OBSERVATION_SIZE :]
                for feature in range(len(context)):
                    context[feature] = shown[feature]
                if not game.played:
                    start(state, turn)
                describe(state, turn, features[slot])

    games, described = np.zeros(1, rules.GAME), np.zeros(1, np.int64)
    example = games, np.zeros(1), np.zeros((1, 1)), described, np.zeros((1, 1), np.float32)
    return specialised(update, new_state(1, Extent(1)), *example)
