"""A Stable-Baselines3 `VecEnv` over the native vector env."""

from collections.abc import Sequence
from typing import Any, cast

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from brokerage_gym.basics.arrays import Array
from brokerage_gym.basics.checks import InputError, one_of, whole_number
from brokerage_gym.envs.ids import FEEDBACK_OF_ID
from brokerage_gym.envs.vector import BrokerageVectorEnv

_PER_ENV_ATTRIBUTES = {"market": "markets", "last_price": "last_prices", "last_valuations": "last_valuations"}


def make_vec_env(env_id: str, n_envs: int, seed: int | None = None, **kwargs: Any) -> "BrokerageVecEnv":
    """`n_envs` envs for SB3, equal step for step to a `DummyVecEnv`. `kwargs` go to the env.

    As in SB3, env `i` gets `seed + i`, so pass `bg.derive_seed(seed)` to keep training runs apart.
    A model made with `seed=` seeds its env again, with that number.
    """
    env_id = one_of("env_id", str(env_id).removeprefix("brokerage_gym:"), FEEDBACK_OF_ID)
    if "autoreset_mode" in kwargs:
        raise InputError("an SB3 VecEnv always resets in the same step, so it takes no autoreset_mode")
    native = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP.value, **kwargs)
    envs = BrokerageVecEnv(cast(BrokerageVectorEnv, native))
    if seed is not None:
        envs.seed(whole_number("seed", seed, 0))
    return envs


class BrokerageVecEnv(VecEnv):
    """Made by `make_vec_env`. Its envs share one object, so an attribute is set for all or for none."""

    def __init__(self, native: BrokerageVectorEnv) -> None:
        self.native, self.games = native, native.games
        super().__init__(native.num_envs, native.single_observation_space, native.single_action_space)
        self.metadata = native.metadata

    def reset(self) -> Array:
        observations, _ = self.native.reset(seed=self._seeds)
        self.reset_infos = [{} for _ in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, ended, last_observations = self.native.advance(
            self._actions
        )
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        if ended is not None:
            for slot, observation in zip(ended.tolist(), last_observations, strict=True):
                timed_out = bool(truncated[slot] and not terminated[slot])
                infos[slot] = {"TimeLimit.truncated": timed_out, "terminal_observation": observation}
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.native.close()

    def get_images(self) -> Sequence[Array | None]:
        return self.native.render() or [None] * self.num_envs

    def get_attr(self, attr_name: str, indices: VecEnvIndices = None) -> list[Any]:
        slots = self._get_indices(indices)
        if attr_name == "horizon":
            return list(map(int, self.games.horizons[list(slots)]))
        if attr_name in _PER_ENV_ATTRIBUTES:
            values = getattr(self.native, _PER_ENV_ATTRIBUTES[attr_name])
            return [values[slot] for slot in slots]
        shared = f"single_{attr_name}" if attr_name in ("observation_space", "action_space") else attr_name
        return [getattr(self.native, shared) for _ in slots]

    def set_attr(self, attr_name: str, value: Any, indices: VecEnvIndices = None) -> None:
        if attr_name in (*_PER_ENV_ATTRIBUTES, "horizon", "feedback", "reward"):
            raise InputError(f"{attr_name} is fixed when the env is made; give it to make_vec_env")
        if set(self._get_indices(indices)) != set(range(self.num_envs)):
            raise InputError("these envs share their attributes, so set_attr must address them all")
        setattr(self.native, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: VecEnvIndices = None, **kwargs: Any
    ) -> list[Any]:
        slots = list(self._get_indices(indices))
        if method_name == "render":
            return [self.native.render_env(slot) if self.render_mode else None for slot in slots]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], slots)
        if method_name == "reset":
            mask = np.isin(self.games.every_slot, slots)
            seeds = [kwargs.get("seed")] * self.num_envs
            observations, _ = self.native.reset(seed=seeds, options={"reset_mask": mask})
            return [(observations[slot], {}) for slot in slots]
        raise AttributeError(f"env_method offers render, reset and get_wrapper_attr, not {method_name}")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]
