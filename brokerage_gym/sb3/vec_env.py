"""A Stable-Baselines3 `VecEnv` over the native vector env."""

import itertools
import time
from collections.abc import Sequence
from functools import partial
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.vector import AutoresetMode
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import VecEnv
from stable_baselines3.common.vec_env.base_vec_env import VecEnvIndices, VecEnvStepReturn

from brokerage_gym.basics.arrays import Array, OwnsArrays
from brokerage_gym.basics.checks import InputError, call_checked, one_of
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.envs.base import new_sources
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.game.rules import LEDGER_KEYS

_PER_ENV_ATTRIBUTES = {"market": "markets", "last_price": "last_prices", "last_valuations": "last_valuations"}


def make_vec_env(
    env_id: str,
    n_envs: int,
    seed: int | None = None,
    monitor_kwargs: dict[str, Any] | None = None,
    **kwargs: Any,
) -> "BrokerageVecEnv":
    """`n_envs` envs for SB3, which step like a `DummyVecEnv` of monitored envs. `kwargs` go to the env.

    The seed is hashed, here and when a model passes on its own, so two seeds share no market.
    `monitor_kwargs` may hold `info_keywords`, the regret wrapper's keys to add to each `info["episode"]`.
    """
    env_id = one_of("env_id", str(env_id).removeprefix("brokerage_gym:"), ENV_IDS)
    if "autoreset_mode" in kwargs:
        raise InputError("an SB3 VecEnv always resets in the same step, so it takes no autoreset_mode")
    native = gym.make_vec(env_id, n_envs, autoreset_mode=AutoresetMode.SAME_STEP.value, **kwargs)
    envs = call_checked("monitor_kwargs", partial(BrokerageVecEnv, native), **monitor_kwargs or {})  # type: ignore[arg-type]
    if seed is not None:
        envs.seed(seed)
    return envs


class BrokerageVecEnv(VecEnv, OwnsArrays):
    """Made by `make_vec_env`. Its envs share one object, so an attribute is set for all or for none."""

    def __init__(self, native: BrokerageVectorEnv, info_keywords: Sequence[str] = ()) -> None:
        self.native, self.games = native, native.games
        super().__init__(native.num_envs, native.single_observation_space, native.single_action_space)
        self.metadata, self._keywords = (
            native.metadata,
            [one_of("info keyword", key, LEDGER_KEYS) for key in info_keywords],
        )
        self._returns, self._began_at = np.zeros(self.num_envs), np.zeros(self.num_envs, np.int64)
        self._steps, self._start_time = 0, time.time()
        self.games.keep_ledgers()

    def seed(self, seed: int | None = None) -> Sequence[int | None]:
        return super().seed(int(np.random.randint(2**31)) if seed is None else derive_seed(seed, "VecEnv"))  # noqa: NPY002

    def reset(self) -> Array:
        observations = self._restart(list(range(self.num_envs)), self._seeds, self._options)
        self.reset_infos = [{} for _ in range(self.num_envs)]
        self._reset_seeds()
        self._reset_options()
        return observations

    def _restart(
        self, slots: list[int], seeds: Sequence[int | None], options: Sequence[dict[str, Any]]
    ) -> Array:
        # Envs with equal options share their market.
        alike = itertools.groupby(slots, options.__getitem__)
        sources = {
            slot: source for own, group in alike for slot, source in new_sources(own or {}, group).items()
        }
        observations = self.native.restart(np.unique(slots), seeds, sources)
        self._returns[slots], self._began_at[slots] = 0.0, self._steps
        return observations

    def step_async(self, actions: Array) -> None:
        self._actions = actions

    def step_wait(self) -> VecEnvStepReturn:
        observations, rewards, terminated, truncated, ended, last_observations = self.native.advance(
            self._actions
        )
        infos: list[dict[str, Any]] = [{"TimeLimit.truncated": False} for _ in range(self.num_envs)]
        self._returns += rewards
        self._steps += 1
        if ended is not None:
            seconds, lengths = round(time.time() - self._start_time, 6), self._steps - self._began_at[ended]
            columns = (
                self._returns[ended].round(6),
                lengths,
                (truncated & ~terminated)[ended],
                self.native.final_ledgers[ended],
            )
            rows = zip(
                ended.tolist(), last_observations, *(column.tolist() for column in columns), strict=True
            )
            for slot, observation, total, length, timed_out, ledger in rows:
                info = infos[slot] = dict(zip(LEDGER_KEYS, ledger, strict=True))
                info["episode"] = {
                    "r": total,
                    "l": length,
                    "t": seconds,
                    **{key: info[key] for key in self._keywords},
                }
                info["TimeLimit.truncated"], info["terminal_observation"] = timed_out, observation
            self._returns[ended], self._began_at[ended] = 0.0, self._steps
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
        if method_name == "__str__":
            return [str(self.native) for _ in slots]
        if method_name == "get_wrapper_attr":
            return self.get_attr(args[0], slots)
        if method_name == "reset":
            seeds, options = [kwargs.get("seed")], [kwargs.get("options") or {}]
            observations = self._restart(slots, seeds * self.num_envs, options * self.num_envs)
            return [(observations[slot], {}) for slot in slots]
        raise AttributeError(f"env_method offers render, reset and get_wrapper_attr, not {method_name}")

    def env_is_wrapped(self, wrapper_class: type[Any], indices: VecEnvIndices = None) -> list[bool]:
        return [wrapper_class is Monitor for _ in self._get_indices(indices)]
