"""The two-bit game in `jax.jit` with `lax.scan`, given every advantage.

It plays the uniform market, so it needs no table. It works in float32, and returns to Python only after
all its rounds. Unless `keeps_rollout`, it also throws away every observation but the last.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp


def scan_job(envs: int, horizon: int, keeps_rollout: bool) -> Callable[[], float]:
    def play_round(carry, key):
        prices, played, _, total = carry
        valuations = jax.random.uniform(key, (2, envs))
        low, high = valuations.min(axis=0), valuations.max(axis=0)
        reward = jnp.where((low <= prices) & (prices <= high), high - low, 0.0)
        played = played % horizon + 1
        observations = jnp.stack([*(prices <= valuations), prices, played / horizon], axis=1)
        return (prices, played, observations, total + reward), (
            observations,
            reward,
        ) if keeps_rollout else None

    @jax.jit
    def episode(key, prices):
        start = prices, jnp.zeros(envs, jnp.int32), jnp.zeros((envs, 4)), jnp.zeros(envs)
        return jax.lax.scan(play_round, start, jax.random.split(key, horizon))

    key = jax.random.key(0)
    prices = jax.random.uniform(key, (envs,))

    def job() -> float:
        jax.block_until_ready(episode(key, prices))
        return envs * horizon

    return job
