"""The `BrokerageRL` IDs: the same game, in the shape that stock RL algorithms learn from."""

from collections.abc import Sequence
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.basics.arrays import Array, Floats
from brokerage_gym.basics.checks import one_of
from brokerage_gym.envs.games import as_price
from brokerage_gym.envs.ids import FEEDBACK_OF_ID, RAW_IDS
from brokerage_gym.envs.single import BrokerageEnv, raw_spaces
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.inference.summary import FEATURE_BOUND, Summaries, counts_whole_rounds, feature_count
from brokerage_gym.markets import MarketLike

OBSERVATIONS = ("summary", "raw")


def spaces_of(env_id: str, observation: str) -> tuple[gym.spaces.Box, gym.spaces.Box]:
    """The observation space and the action space of an ID."""
    return (
        raw_spaces() if env_id in RAW_IDS.values() else _training_spaces(FEEDBACK_OF_ID[env_id], observation)
    )


def _training_spaces(feedback: str, observation: str) -> tuple[gym.spaces.Box, gym.spaces.Box]:
    actions = gym.spaces.Box(-1.0, 1.0, (1,), np.float32)
    if one_of("observation", observation, OBSERVATIONS) == "raw":
        return gym.spaces.Box(0.0, 1.0, (4,), np.float32), actions
    return gym.spaces.Box(-FEATURE_BOUND, FEATURE_BOUND, (feature_count(feedback),), np.float32), actions


def is_unprocessed(observations: Array) -> bool:
    """Whether a batch is as some brokerage env returned it, and not normalised."""
    if observations.shape[-1] == 4:
        return bool(((observations >= 0) & (observations <= 1)).all())
    return counts_whole_rounds(observations)


def _as_float32(raw: Floats) -> Array:
    return raw.astype(np.float32)


class TrainingEnv(BrokerageEnv):
    """`BrokerageEnv` with a centred action, a summary of the history and regret as the reward.

    ## Action space

    `Box(-1, 1, (1,), float32)`. The price is (action + 1) / 2.

    ## Observation space

    A float32 summary of the episode so far, computed from the raw observations alone. Its first entry
    is an estimate of the mean valuation, as an action. `brokerage_gym.inference.summary` lists the rest.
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
        horizon: int = 1000,
        reward: str = "regret",
        render_mode: str | None = None,
        observation: str = "summary",
    ) -> None:
        super().__init__(feedback, market, horizon, reward, render_mode)
        self.observation_space, self.action_space = _training_spaces(feedback, observation)
        self._view = _as_float32 if observation == "raw" else Summaries(feedback, [horizon]).update_one

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        raw, info = super().reset(seed=seed, options=options)
        return self._view(raw), info

    def step(self, action: Any) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        centred = action.item() if type(action) is np.ndarray and action.size == 1 else action
        price: Any = ((centred if type(centred) is float else as_price(action)) + 1.0) / 2.0
        raw, reward, terminated, truncated, info = BrokerageEnv.step(self, price)
        return self._view(raw), reward, terminated, truncated, info


class TrainingVectorEnv(BrokerageVectorEnv):
    """`num_envs` copies of `TrainingEnv`. It takes `BrokerageVectorEnv`'s arguments and `observation`."""

    def __init__(
        self,
        num_envs: int = 1,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int | Sequence[int] = 1000,
        reward: str = "regret",
        observation: str = "summary",
        **kwargs: Any,
    ) -> None:
        super().__init__(num_envs, feedback, market, horizon, reward, **kwargs)
        self._set_spaces(*_training_spaces(feedback, observation))
        horizons = self.games.horizons.tolist()
        self._view = _as_float32 if observation == "raw" else Summaries(feedback, horizons).update

    def _to_prices(self, actions: Array) -> Floats:
        prices = super()._to_prices(actions)
        prices += 1.0
        prices /= 2.0
        return prices

    def _present(self, raw: Floats) -> Array:
        return self._view(raw)
