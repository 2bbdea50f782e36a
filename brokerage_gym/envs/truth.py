"""What an agent can be told about the games behind an env, however that env is batched."""

from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from brokerage_gym.basics.arrays import Integers
from brokerage_gym.basics.checks import InputError
from brokerage_gym.envs.games import Games
from brokerage_gym.markets import Market


class Truth(Protocol):
    feedback: str

    @property
    def horizons(self) -> Integers: ...
    def market(self, slot: int) -> Market: ...
    def last_gain(self, slot: int) -> float: ...


def truth_of(env: Any) -> Truth:
    """The games of a brokerage env, a native vector env, a `SyncVectorEnv` or a `DummyVecEnv`."""
    core = getattr(env, "unwrapped", env)
    parts: list[Any] = [getattr(part.unwrapped, "games", None) for part in getattr(core, "envs", [])]
    parts = parts or [getattr(core, "games", None)]
    if not all(isinstance(games, Games) and games.feedback == parts[0].feedback for games in parts):
        raise InputError(f"attach() needs brokerage envs of one feedback model in this process, not {env}")
    return parts[0] if len(parts) == 1 else _SingleEnvs(parts)


class _SingleEnvs:
    def __init__(self, parts: Sequence[Games]) -> None:
        self._parts, self.feedback = parts, parts[0].feedback
        self.horizons = np.concatenate([games.horizons for games in parts])

    def market(self, slot: int) -> Market:
        return self._parts[slot].market(0)

    def last_gain(self, slot: int) -> float:
        return self._parts[slot].last_gain(0)
