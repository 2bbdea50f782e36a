"""Finding the games behind an env, however that env is batched."""

from typing import Any, NamedTuple

from brokerage_gym.basics.checks import InputError
from brokerage_gym.game.games import Games


class Seat(NamedTuple):
    """One game of a batch."""

    games: Games
    slot: int


def seats_of(env: Any) -> list[Seat]:
    """For a brokerage env, a native vector env, a `SyncVectorEnv` or a `DummyVecEnv`."""
    core = getattr(env, "unwrapped", env)
    parts: list[Any] = [getattr(part.unwrapped, "games", None) for part in getattr(core, "envs", [])]
    parts = parts or [getattr(core, "games", None)]
    if not all(
        isinstance(games, Games)
        and (games.feedback, games.features) == (parts[0].feedback, parts[0].features)
        for games in parts
    ):
        raise InputError(
            f"attach() needs brokerage envs of one feedback model and one d in this process, not {env}"
        )
    return [Seat(games, slot) for games in parts for slot in range(len(games.records))]
