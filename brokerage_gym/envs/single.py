"""`BrokerageEnv`: one game, as a Gymnasium env."""

from collections import deque
from math import isfinite
from typing import Any

import gymnasium as gym
import numpy as np
from gymnasium.error import ResetNeeded
from numpy import empty, ndarray  # Looking these up in `np` would cost a tenth of a step.

from brokerage_gym.basics.arrays import Array
from brokerage_gym.basics.checks import MAX_HORIZON, whole_number
from brokerage_gym.envs.base import GameEnv, new_sources, raw_spaces
from brokerage_gym.envs.rendering import RENDER_METADATA, SHOWN_PRICES, check_render_mode, draw_frame
from brokerage_gym.game.feedback import DEFAULT_HORIZON, OBSERVATION_SIZE
from brokerage_gym.game.games import Games, as_price
from brokerage_gym.game.rules import round_player
from brokerage_gym.markets import Market, MarketLike


class BrokerageEnv(GameEnv, gym.Env[Array, Array]):
    """A broker posts a price to two traders, who trade if it lies between their valuations.

    The game is that of Bolić, Cesari and Colomboni, *An Online Learning Theory of Brokerage*.

    ## Action space

    `Box(0, 1, (1,), float32)`: the price. It is clipped to [0, 1] and rounded to float32.
    NaN, infinity or a wrong size raises `ValueError` and changes nothing.

    ## Observation space

    `Box(0, 1, (4,), float64)`, all zeros after a reset:

    | index | `BrokerageEnv-full` | `BrokerageEnv-twobit` |
    | --- | --- | --- |
    | 0 | V₁ | 1 if price ≤ V₁, else 0 |
    | 1 | V₂ | 1 if price ≤ V₂, else 0 |
    | 2 | the last price | the last price |
    | 3 | rounds played / horizon | rounds played / horizon |

    If the market has contexts of d entries, that of the round about to be played follows, even after a
    reset. After the last round it is zeros.

    One observation says little about the market, so a policy needs memory. `info` is empty.

    ## Rewards

    `"gain"` is |V₁ − V₂| if min(V₁, V₂) ≤ price ≤ max(V₁, V₂), else 0. `"expected_gain"` is its
    expectation ρ(price), and `"regret"` is ρ(price) − max ρ. Rewards are for training: a two-bit broker
    does not see its gain, so a policy must not take a reward as input.

    ## Starting state

    Each reset draws a market or a schedule of markets, which the broker is not told. Markets and valuations
    depend on the seed alone, not on the prices or the feedback model. `reset(options={"market": ...})` sets
    the market or the prior from that episode on.

    ## Episode end

    The episode terminates after `horizon` rounds. Stepping on raises `ResetNeeded`.

    ## Arguments

    - `market`: a `Market`, a `Schedule`, a prior, a name, a short spec such as `"beta:2,5"`, or a dict.
    - `horizon`: the number of rounds.
    - `reward`: `"gain"`, `"expected_gain"` or `"regret"`.
    - `render_mode`: `None` or `"rgb_array"`. `gym.make` adds `"human"`.
    """

    metadata = RENDER_METADATA

    def __init__(
        self,
        feedback: str = "full",
        market: MarketLike = "smooth",
        horizon: int = DEFAULT_HORIZON,
        reward: str = "gain",
        render_mode: str | None = None,
    ) -> None:
        self._horizon = whole_number("horizon", horizon, 1, MAX_HORIZON)
        self.games = Games(1, feedback, market, self._horizon, reward)
        self.render_mode = check_render_mode(render_mode)
        self.observation_space, self.action_space = raw_spaces(self.games)
        self._rounds_left = 0
        self._posted: deque[float] = deque(maxlen=SHOWN_PRICES)
        self._seeded_from: np.random.Generator | None = None

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Array, dict[str, Any]]:
        sources = new_sources(options, [0]) if options else None
        if seed is not None:
            seed = whole_number("seed", seed, 0)
            super().reset(seed=seed)
        elif self.np_random is not self._seeded_from:
            seed = int(self.np_random.integers(2**63))
        if seed is not None:
            self.games.seed(self.games.every_slot, seed)
            self._seeded_from = self.np_random
        self.games.begin(self.games.every_slot, sources)
        self._rounds_left = self._horizon
        self._posted.clear()
        self._play_one = round_player()
        return self.games.observe()[0] if self.games.features else np.zeros(OBSERVATION_SIZE), {}

    def step(self, action: Array) -> tuple[Array, float, bool, bool, dict[str, Any]]:
        price = action.item() if type(action) is ndarray and action.size == 1 else action
        if type(price) is not float or not isfinite(price):
            price = as_price(action)
        if not self._rounds_left:
            raise ResetNeeded("call reset() before the first step and after the episode has ended")
        games = self.games
        observation = empty(games.observation_size)
        reward = self._play_one(games.records, games.ledgers, games.tables.values, price, observation)
        self._rounds_left -= 1
        if self.render_mode is not None:
            self._posted.append(self.last_price)
        return observation, reward, not self._rounds_left, False, {}

    def render(self) -> Any:
        if self.render_mode is None:
            gym.logger.warn('render() draws nothing unless the env is made with render_mode="rgb_array"')
            return None
        return draw_frame(self.games, 0, list(self._posted))

    @property
    def horizon(self) -> int:
        return self._horizon

    @property
    def market(self) -> Market:
        """That of the round about to be played. For wrappers and oracles, like the two `last_` properties."""
        return self.games.market(0)

    @property
    def last_price(self) -> float:
        return float(self.games.records["price"][0])

    @property
    def last_valuations(self) -> tuple[float, float]:
        return float(self.games.records["first"][0]), float(self.games.records["second"][0])

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_play_one": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _play_one=round_player())
