"""The two-bit game in `jax.jit` with `lax.scan`, given every advantage.

It works in float32, its markets are drawn beforehand, and it returns to Python only after all its rounds.
"""

from collections.abc import Callable

import gymnasium as gym
import jax
import jax.numpy as jnp
import numpy as np

from brokerage_gym.markets.smooth import BINS


def smooth_sampler(envs: int) -> Callable:
    """Walker's alias method on a `smooth` market for each env: one gather for each valuation."""
    games = gym.make_vec("BrokerageEnv-twobit", envs)
    games.reset(seed=0)
    columns = np.zeros((envs, BINS, 2), np.float32)
    for own, market in zip(columns, games.markets, strict=True):
        heights = market.densities.copy()
        light, heavy = list(np.flatnonzero(heights < 1)), list(np.flatnonzero(heights >= 1))
        own[:, 0] = 1
        while light and heavy:
            cell, donor = light.pop(), heavy.pop()
            own[cell] = heights[cell], donor
            heights[donor] -= 1 - heights[cell]
            (light if heights[donor] < 1 else heavy).append(donor)
    table, starts = jnp.asarray(columns.reshape(-1, 2)), BINS * jnp.arange(envs)

    def sample(uniforms):
        cell, along = jnp.divmod(BINS * uniforms, 1)
        column = table.at[starts + cell.astype(jnp.int32)].get(mode="promise_in_bounds")
        threshold, alias = column[..., 0], column[..., 1]
        return (
            jnp.where(along < threshold, cell + along / threshold, alias + (1 - along) / (1 - threshold))
            / BINS
        )

    return sample


def scan_job(
    envs: int, horizon: int, keeps_rollout: bool, sample: Callable = lambda uniforms: uniforms
) -> Callable[[], float]:
    """By default it plays the uniform market. Unless `keeps_rollout`, it keeps only the last observation."""

    def play_round(carry, key):
        prices, played, _, total = carry
        valuations = sample(jax.random.uniform(key, (2, envs)))
        low, high = valuations.min(axis=0), valuations.max(axis=0)
        reward = jnp.where((low <= prices) & (prices <= high), high - low, 0.0)
        played = played % horizon + 1
        observations = jnp.stack([*(prices <= valuations), prices, played / horizon], axis=1)
        kept = (observations, reward) if keeps_rollout else None
        return (prices, played, observations, total + reward), kept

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
