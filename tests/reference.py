"""Slow and obvious versions of the paper's definitions, and helpers that many tests share."""

from fractions import Fraction
from pathlib import Path

import gymnasium as gym
import numpy as np

import brokerage_gym as bg
from brokerage_gym import Market

ROOT = Path(__file__).parents[1]
RAW_IDS = ["BrokerageEnv-full", "BrokerageEnv-twobit"]
TRAINING_IDS = [
    f"BrokerageRL-{feedback}-{version}" for version in ("v0", "v1") for feedback in ("full", "twobit")
]
MOVING_IDS = [
    f"Brokerage{kind}-{feedback}-v0" for kind in ("Drift", "Context") for feedback in ("full", "twobit")
]
ALL_IDS = RAW_IDS + TRAINING_IDS + MOVING_IDS


def on_grid(price):
    return float(np.float32(price))


def gain(price, first, second):
    return abs(first - second) if min(first, second) <= price <= max(first, second) else 0


def gain_over_pairs(price, pieces):
    """E[gain] as a sum over pairs of (low, high, mass) pieces, each uniform or an atom."""
    split = []
    for low, high, mass in pieces:
        if low < price < high:
            share = (price - low) / (high - low)
            split += [(low, price, mass * share), (price, high, mass * (1 - share))]
        else:
            split.append((low, high, mass))
    # No piece straddles the price now, so the gain is linear on each pair and midpoints give its mean.
    return sum(p * q * gain(price, (a + b) / 2, (c + d) / 2) for a, b, p in split for c, d, q in split)


def random_market(rng, kind):
    """A market and its pieces."""
    values, edges = rng.integers(0, 13, rng.integers(1, 7)) / 12, np.sort(rng.random(rng.integers(2, 7)))
    atoms, masses = rng.dirichlet(np.ones(len(values))), rng.dirichlet(np.ones(len(edges) - 1))
    share = {"continuous": 0.0, "discrete": 1.0, "mixed": rng.uniform(0.05, 0.6)}[kind]
    parts = [Market.discrete(values, atoms), Market.piecewise(edges, masses / np.diff(edges))]
    pieces = [
        (on_grid(value), on_grid(value), share * atom) for value, atom in zip(values, atoms, strict=True)
    ]
    pieces += zip(edges[:-1], edges[1:], (1 - share) * masses, strict=True)
    return Market.mixture(parts, [share, 1 - share]), pieces


def follow_the_mean(past):
    return sum(past) / len(past) if past else 0.5


def follow_the_rho(past):
    """The lowest sample with the highest total gain over all pairs of samples, in exact arithmetic."""
    if not past:
        return 0.5
    exact = [int(Fraction(value) * 2**200) for value in past]

    def total_gain(price):
        below, above = [v for v in exact if v <= price], [v for v in exact if v >= price]
        return len(below) * sum(above) - len(above) * sum(below)

    return max(sorted(set(exact)), key=total_gain) / 2**200


def follow_the_mean_then_rho(past):
    has_repeat = any(set(past[at : at + 2]) & set(past[:at]) for at in range(0, len(past), 2))
    return follow_the_rho(past) if has_repeat else follow_the_mean(past)


def explore_then_commit(past, exploration):
    round_number = len(past) // 2 + 1
    if round_number <= exploration:
        return round_number / exploration
    accepted = [on_grid((index // 2 + 1) / exploration) <= past[index] for index in range(2 * exploration)]
    return sum(accepted) / (2 * exploration)


def play(agent, env, seed=None):
    """One episode through `predict`: the prices, the valuations and the last info."""
    observation, info = env.reset(seed=seed)
    prices, valuations, state, terminated = [], [], None, False
    while not terminated:
        action, state = agent.predict(observation, state)
        observation, _, terminated, _, info = env.step(action)
        prices.append(env.unwrapped.last_price)
        valuations += env.unwrapped.last_valuations
    return prices, valuations, info


def regret_env(env_id, **kwargs):
    return bg.RegretWrapper(gym.make(env_id, **kwargs))


class RunningMean(bg.Agent):
    def reset(self, horizon, rng):
        self.price, self.round = 0.5, 0

    def act(self):
        return self.price

    def observe(self, feedback):
        self.round += 1
        self.price += (sum(feedback) / 2 - self.price) / self.round
