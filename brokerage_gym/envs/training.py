"""The `BrokerageRL` IDs: the same game, in the shape that stock RL algorithms learn from."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Array, Floats
from brokerage_gym.basics.checks import one_of
from brokerage_gym.envs.observations import SUMMARIES, Observer, training_spaces
from brokerage_gym.envs.single import BrokerageEnv
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.game.feedback import DEFAULT_HORIZON
from brokerage_gym.game.games import as_price
from brokerage_gym.markets import MarketLike

OBSERVATIONS = (*SUMMARIES, "raw")


class TrainingEnv(BrokerageEnv):
    """`BrokerageEnv` with a centred action, a summary of the history and regret as the reward.

    ## Action space

    `Box(-1, 1, (1,), float32)`. The price is (action + 1) / 2.

    ## Observation space

    A float32 summary of the episode so far, computed from the raw observations alone. Its first entry
    is an estimate of the mean valuation, as an action. docs/training.md lists the rest.
    With `observation="raw"` it is `BrokerageEnv`'s observation as float32.

    ## Rewards

    ρ(price) − max ρ by default, so an episode's return is minus its regret.

    ## Arguments

    Those of `BrokerageEnv`, and `observation`: `"summary"` or `"raw"`.
    """

    def __init__(
        self,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int = DEFAULT_HORIZON,
        reward: str = "regret",
        render_mode: str | None = None,
        observation: str = "summary",
    ) -> None:
        super().__init__(feedback, market, horizon, reward, render_mode)
        self.observation_space, self.action_space = training_spaces(
            feedback, one_of("observation", observation, OBSERVATIONS)
        )
        self._observer = Observer(self.games, observation)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        raw, info = super().reset(seed=seed, options=options)
        return self._observer.observe(self.games, raw), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        centred = action.item() if type(action) is np.ndarray and action.size == 1 else action
        price: Any = ((centred if type(centred) is float else as_price(action)) + 1.0) / 2.0
        raw, reward, terminated, truncated, info = BrokerageEnv.step(self, price)
        return self._observer.observe(self.games, raw), reward, terminated, truncated, info


class TrainingVectorEnv(BrokerageVectorEnv):
    """`num_envs` copies of `TrainingEnv`. It takes `BrokerageVectorEnv`'s arguments and `observation`."""

    def __init__(
        self,
        num_envs: int = 1,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int | Sequence[int] = DEFAULT_HORIZON,
        reward: str = "regret",
        observation: str = "summary",
        **kwargs: Any,
    ) -> None:
        super().__init__(num_envs, feedback, market, horizon, reward, **kwargs)
        self._set_spaces(*training_spaces(feedback, one_of("observation", observation, OBSERVATIONS)))
        self._observer = Observer(self.games, observation)

    def _to_prices(self, actions: Array) -> Floats:
        prices = super()._to_prices(actions)
        prices += 1.0
        prices /= 2.0
        return prices

    def _present(self, raw: Floats) -> Array:
        return self._observer.observe(self.games, raw)
