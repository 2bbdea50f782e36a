"""What the single env and the vector env share."""

from collections.abc import Iterable, Mapping
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.basics.arrays import OwnsArrays
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.game.games import Games
from brokerage_gym.markets import resolve_market
from brokerage_gym.markets.specs import Source


def raw_spaces(games: Games) -> tuple[gym.spaces.Box, gym.spaces.Box]:
    """The observation space and the action space of the raw IDs."""
    return gym.spaces.Box(0.0, 1.0, (games.observation_size,), np.float64), gym.spaces.Box(
        0.0, 1.0, (1,), np.float32
    )


def new_sources(options: Mapping[str, Any], slots: Iterable[int], *others: str) -> dict[int, Source]:
    """The market that a reset's `options` give to each of `slots`. `others` are the env's other options."""
    for name in options:
        one_of("reset option", name, ("market", *others))
    return dict.fromkeys(slots, resolve_market(options["market"])) if "market" in options else {}


class GameEnv(OwnsArrays):
    games: Games
    _spec: Any = None

    @property
    def feedback(self) -> str:
        return self.games.feedback

    @property
    def spec(self) -> Any:
        return self._spec

    @spec.setter
    def spec(self, spec: Any) -> None:
        # An env learns its ID only here, once it is made.
        if spec is not None and spec.id in ENV_IDS and ENV_IDS[spec.id].feedback != self.feedback:
            other = spec.id.replace(ENV_IDS[spec.id].feedback, self.feedback)
            raise InputError(f"{spec.id} does not give {self.feedback} feedback. For that, make {other}")
        self._spec = spec
