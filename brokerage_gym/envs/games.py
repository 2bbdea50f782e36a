"""`Games`: the state of many games, behind the single env, the vector env and the evaluator."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, overload

import numpy as np
from gymnasium.error import ResetNeeded

from brokerage_gym.basics.arrays import Flags, Floats, Integers
from brokerage_gym.basics.checks import MAX_HORIZON, InputError, one_of, real_array, whole_number
from brokerage_gym.basics.jit import specialised
from brokerage_gym.envs import rules
from brokerage_gym.envs.ids import FEEDBACK_MODELS
from brokerage_gym.markets import Market, MarketLike, resolve_market
from brokerage_gym.markets.banks import open_bank

# Rounds drawn at a time. Many tables do not fit in the cache together, so each is visited more rarely.
_FIXED_MARKET_BLOCK, _PRIOR_BLOCK = 16, 64


class Games:
    """The truth about a batch of games. Wrappers and oracles may read it; agents never see it."""

    def __init__(
        self,
        size: int,
        feedback: str,
        market: MarketLike,
        horizon: int | Sequence[int],
        reward: str = "gain",
        time_limit: int = MAX_HORIZON + 1,
    ) -> None:
        self.feedback = one_of("feedback", feedback, FEEDBACK_MODELS)
        self.records = np.zeros(size, rules.GAME)
        self.records["horizon"] = _horizons(horizon, size)
        self.records["last_round"] = np.minimum(self.records["horizon"], time_limit)
        self.records["two_bit"] = feedback == "twobit"
        self.records["reward"] = rules.REWARDS.index(one_of("reward", reward, rules.REWARDS))
        self.records["keeps_ledger"] = reward != "gain"
        self.ledgers = np.zeros((size, len(rules.LEDGER_KEYS)))
        self.bank = open_bank(source := resolve_market(market), size)
        self.every_slot = np.arange(size, dtype=np.int64)
        self.started = False
        self._time_limit = time_limit
        block = _FIXED_MARKET_BLOCK if isinstance(source, Market) else _PRIOR_BLOCK
        self._upcoming = np.zeros((size, 2 * block))
        self._seeds, self._episodes = np.zeros(size, np.uint64), np.zeros(size, np.int64)
        self._market_keys, self._keys = np.zeros(size, np.uint64), np.zeros(size, np.uint64)

    def keep_ledgers(self) -> None:
        """Count regret from now on. It costs a lookup of ρ each round, so it is off until asked for."""
        # The totals of an episode that is under way are unknown.
        self.ledgers[(self.records["played"] > 0) & ~self.records["keeps_ledger"]] = np.nan
        self.records["keeps_ledger"] = True

    def seed(self, slots: Integers, first_seed: int) -> None:
        """Give game `slot` the stream `first_seed + slot`, from its first episode."""
        self._seeds[slots] = slots.astype(np.uint64) + np.uint64(first_seed % 2**64)
        self._episodes[slots] = 0

    def begin(self, slots: Integers) -> None:
        """Start the next episode of each of `slots`. If the prior fails, none of them moves."""
        rules.next_episode_keys(self._seeds, self._episodes, slots, self._market_keys, self._keys)
        self.bank.deal(slots, self._market_keys)
        rules.begin_episodes(self.records, self.ledgers, self._episodes, slots, self._keys)
        self.started = True

    def play(self, prices: Floats) -> tuple[Floats, Floats, Flags, Flags, int]:
        """One round of each unfinished game: observations, rewards, terminated, truncated, how many ended."""
        size = len(prices)
        observations, rewards = np.empty((size, 4)), np.empty(size)
        terminated, truncated = np.empty(size, np.bool_), np.empty(size, np.bool_)
        state = self.records, self.bank.tables, self.bank.offsets, self.ledgers, self._upcoming
        finished = rules.play_all(
            *state, prices, observations, rewards, terminated, truncated, self._time_limit
        )
        if finished < 0:
            raise InputError(f"a price must be finite, but env {-1 - finished} got {prices[-1 - finished]}")
        return observations, rewards, terminated, truncated, finished

    def observe(self) -> Floats:
        observations = np.empty((len(self.records), 4))
        rules.observe_all(self.records, observations)
        return observations

    def table(self, slot: int) -> Floats:
        return self.bank.tables[self.bank.offsets[slot] :]

    def last_gain(self, slot: int) -> float:
        _, first, second, price, *_ = self.records.item(slot)
        return float(rules.gain_from_trade(price, first, second))

    def market(self, slot: int) -> Market:
        return self.markets[slot]

    @property
    def horizons(self) -> Integers:
        return self.records["horizon"].astype(np.int64)

    @property
    def markets(self) -> Sequence[Market]:
        if not self.started:
            raise ResetNeeded("there is no market before the first reset()")
        return _Markets(self)


class _Markets(Sequence[Market]):
    """Each game's current market, made when it is asked for."""

    def __init__(self, games: Games) -> None:
        self._games = games

    def __len__(self) -> int:
        return len(self._games.records)

    @overload
    def __getitem__(self, index: int) -> Market: ...
    @overload
    def __getitem__(self, index: slice) -> list[Market]: ...
    def __getitem__(self, index: int | slice) -> Market | list[Market]:
        slots = range(len(self))[index]
        market = self._games.bank.market
        return market(slots) if isinstance(slots, int) else [market(slot) for slot in slots]


@functools.cache
def round_player() -> Callable[[Any, Floats, Floats, float, Floats], float]:
    """`rules.play_one` without the cost of dispatch, for loops that Python drives one round at a time."""
    return specialised(rules.play_one, np.zeros(1, rules.GAME), np.zeros(1), np.zeros(1), 0.0, np.zeros(1))


def as_price(action: object) -> float:
    values = real_array("the price", action)
    if values.size != 1:
        raise InputError(f"the action must be one price, not of shape {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"the price must be finite, not {values.item()}")
    return float(values.item())


def as_prices(actions: object, size: int) -> Floats:
    prices = real_array("the prices", actions)
    if prices.shape != (size, 1) and prices.shape != (size,):
        raise InputError(f"{size} envs need actions of shape ({size}, 1), not {prices.shape}")
    return prices.reshape(size)


def _horizons(horizon: int | Sequence[int], size: int) -> list[int]:
    if not isinstance(horizon, list | tuple):
        return [whole_number("horizon", horizon, 1, MAX_HORIZON)]
    if len(horizon) != size:
        raise InputError(f"{size} envs need one horizon or {size}, not {len(horizon)}")
    return [whole_number("horizon", rounds, 1, MAX_HORIZON) for rounds in horizon]
