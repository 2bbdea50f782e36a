"""The IDs for training: the same game, in the shape that stock RL algorithms learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats
from brokerage_gym.envs.actions import FINE_PRICES, actions_to_prices
from brokerage_gym.envs.observations import Observer
from brokerage_gym.envs.single import BrokerageEnv
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.game.feedback import DEFAULT_HORIZON
from brokerage_gym.game.games import as_price
from brokerage_gym.markets import MarketLike


class LearningEnv(BrokerageEnv):
    """The v1 IDs: `BrokerageEnv` with a centred action, statistics of the history and regret as the reward.

    ## Action space

    `Box(-1, 1, (1,), float32)`. The price is (action + 1) / 2, but the float32 action nearest to 2q − 1
    posts the atom q.

    ## Observation space

    Float32 counts and sums of what has been posted and seen, and the clock. docs/training.md lists them.
    With `observation="raw"` it is `BrokerageEnv`'s observation as float32.

    ## Rewards

    ρ(price) − max ρ by default, so an episode's return is minus its regret.

    ## Arguments

    Those of `BrokerageEnv`, and `observation`: `"statistics"` or `"raw"`.
    """

    summary, reaches_atoms = "stationary", True

    def __init__(
        self,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int = DEFAULT_HORIZON,
        reward: str = "regret",
        render_mode: str | None = None,
        observation: str | None = None,
    ) -> None:
        super().__init__(feedback, market, horizon, reward, render_mode)
        self._observer = Observer(self.games, observation, self.summary)
        self.observation_space, self.action_space = self._observer.spaces

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        raw, info = super().reset(seed=seed, options=options)
        return self._observer.observe(self.games, raw), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        centred = action.item() if type(action) is np.ndarray and action.size == 1 else action
        centred = centred if type(centred) is float else as_price(action)
        price: Any = (centred + 1.0) / 2.0
        if price < FINE_PRICES and self.reaches_atoms and self.games.started:
            actions_to_prices(self.games.records, self.games.tables.values, price := np.array([centred]))
        raw, reward, terminated, truncated, info = BrokerageEnv.step(self, price)
        return self._observer.observe(self.games, raw), reward, terminated, truncated, info


class LearningVectorEnv(BrokerageVectorEnv):
    """`num_envs` copies of `LearningEnv`. It takes `BrokerageVectorEnv`'s arguments and `observation`."""

    summary, reaches_atoms = "stationary", True

    def __init__(
        self,
        num_envs: int = 1,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int | Sequence[int] = DEFAULT_HORIZON,
        reward: str = "regret",
        observation: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__(num_envs, feedback, market, horizon, reward, **kwargs)
        self._observer = Observer(self.games, observation, self.summary)
        self._set_spaces(*self._observer.spaces)

    def _to_prices(self, actions: Array) -> Floats:
        centred = super()._to_prices(actions)
        if not self.reaches_atoms:
            return (centred + 1.0) / 2.0
        actions_to_prices(self.games.records, self.games.tables.values, centred)
        return centred

    def _present(self, raw: Floats) -> Array:
        return self._observer.observe(self.games, raw)


class TrainingEnv(LearningEnv):
    """The v0 IDs, or the guided game. The `"summary"` suggests an action, and an atom can be missed."""

    summary, reaches_atoms = "guided", False


class TrainingVectorEnv(LearningVectorEnv):
    """`num_envs` copies of `TrainingEnv`."""

    summary, reaches_atoms = "guided", False


class DriftEnv(LearningEnv):
    """`LearningEnv` for markets that drift. Its statistics are sums at several rates of forgetting."""

    summary = "drift"


class DriftVectorEnv(LearningVectorEnv):
    """`num_envs` copies of `DriftEnv`."""

    summary = "drift"


class ContextEnv(LearningEnv):
    """`LearningEnv` for contexts. Its statistics have one size for every d, so a policy can play them all."""

    summary = "context"


class ContextVectorEnv(LearningVectorEnv):
    """`num_envs` copies of `ContextEnv`."""

    summary = "context"
