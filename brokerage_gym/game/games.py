"""`Games`: the state of many games, behind the single env, the vector env and the evaluator."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import numpy as np
from gymnasium.error import ResetNeeded

from brokerage_gym.basics.arrays import Flags, Floats, Integers, Keys, OwnsArrays
from brokerage_gym.basics.checks import MAX_HORIZON, InputError, one_of, real_array, whole_number
from brokerage_gym.game import rules
from brokerage_gym.game.batch_step import play_all
from brokerage_gym.game.feedback import FEEDBACK_MODELS, OBSERVATION_SIZE
from brokerage_gym.markets import Market, MarketLike, resolve_market
from brokerage_gym.markets.schedule import market_of_round
from brokerage_gym.markets.specs import Source
from brokerage_gym.markets.tables import Demand, Drawn, DrawnTables, MarketTables, features_of, tables_for

# Rounds drawn at a time. Many tables do not fit in the cache together, so each is visited more rarely.
_FIXED_BLOCK, _PRIOR_BLOCK = 16, 64


class Games(OwnsArrays):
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
        self.records, self.ledgers = np.zeros(size, rules.GAME), np.zeros(size, rules.LEDGER)
        self.records["horizon"] = _horizons(horizon, size)
        self.records["last_round"] = np.minimum(self.records["horizon"], time_limit)
        self.records["reveals"] = self.reveals = FEEDBACK_MODELS[feedback].reveals
        self.records["reward"] = rules.REWARDS.index(one_of("reward", reward, rules.REWARDS))
        self.records["keeps_ledger"] = reward != "gain"
        self.tables = tables_for(source := resolve_market(market), size)
        self.every_slot, self.features = np.arange(size, dtype=np.int64), features_of(source)
        self.observation_size = OBSERVATION_SIZE + self.features
        self._demand = Demand(self.features, self.horizons)
        if isinstance(source, Drawn):
            self._demand.check(source, self.every_slot)
        self.started, self._time_limit = False, time_limit
        block = _FIXED_BLOCK if isinstance(source, Market) else _PRIOR_BLOCK * (2 if self.features else 1)
        self._upcoming = np.zeros((size, 2 * block))
        self._streams, self._market_keys = np.zeros(size, rules.STREAM), np.zeros(size, np.uint64)

    def keep_ledgers(self) -> None:
        """Count regret from now on. It costs a lookup of ρ each round, so it is off until asked for."""
        # The totals of an episode that is under way are unknown.
        self.ledgers[(self.records["played"] > 0) & ~self.records["keeps_ledger"]] = np.nan
        self.records["keeps_ledger"] = True

    def seed(self, slots: Integers, first_seed: int) -> None:
        """Give game `slot` the stream `first_seed + slot`, from its first episode."""
        self._streams["seed"][slots] = slots.astype(np.uint64) + np.uint64(first_seed % 2**64)
        self._streams["episode"][slots] = 0

    def begin(self, slots: Integers, sources: Mapping[int, Source] | None = None) -> None:
        """Start the next episode of each of `slots`. If a prior fails, none of them moves.

        `sources` gives some of them another market or prior, from this episode on.
        """
        tables, values = self._tables_with(sources, slots) if sources else self.tables, self.tables.values
        rules.next_market_keys(self._streams, slots, self._market_keys)
        tables.draw(slots, self._market_keys, self._demand)
        rules.begin_episodes(self.records, self.ledgers, self._streams, tables.values, tables.starts, slots)
        if tables.values is not values:
            self.records["table"] = tables.starts
        self.tables, self.started = tables, True

    def play(self, prices: Floats) -> tuple[Floats, Floats, Flags, Flags, int]:
        """One round of each unfinished game: observations, rewards, terminated, truncated, how many ended."""
        size = len(prices)
        observations, rewards = np.empty((size, self.observation_size)), np.empty(size)
        terminated, truncated = np.empty(size, np.bool_), np.empty(size, np.bool_)
        state = self.records, self.ledgers, self.tables.values, self._upcoming
        finished = play_all(*state, prices, observations, rewards, terminated, truncated, self._time_limit)
        if finished < 0:
            raise InputError(f"a price must be finite, but env {-1 - finished} got {prices[-1 - finished]}")
        return observations, rewards, terminated, truncated, finished

    def observe(self) -> Floats:
        observations = np.empty((len(self.records), self.observation_size))
        rules.observe_some(self.records, self.tables.values, self.every_slot, observations)
        return observations

    def begin_and_observe(self, slots: Integers, observations: Floats) -> None:
        self.begin(slots)
        rules.observe_some(self.records, self.tables.values, slots, observations)

    def market(self, slot: int, played: int | None = None) -> Market:
        """That of the round after `played`, by default the one about to be played, or else of the last."""
        if not self.started:
            raise ResetNeeded("there is no market before the first reset()")
        if not self.records["moves"][slot]:
            return cast(Market, self.tables.drawn(slot))
        start, shift, _ = self._round_facts(slot, played)
        return market_of_round(self.tables.values, start, shift, self.tables.value_range(slot))

    def best_price(self, slot: int, played: int | None = None) -> float:
        return self._round_facts(slot, played)[2]

    def average_markets(self, rounds: Integers) -> Floats:
        """For each game, the mean valuation and the best gain, averaged over these rounds."""
        averages = np.zeros((len(self.records), 2))
        rules.add_markets(self.records, self.tables.values, rounds, averages)
        return averages / len(rounds)

    def _round_facts(self, slot: int, played: int | None) -> tuple[Any, float, float]:
        played = int(self.records["played"][slot]) if played is None else played
        return rules.round_facts(self.records, self.tables.values, slot, played)

    def last_gain(self, slot: int) -> float:
        game = self.records[slot]
        return float(rules.gain_from_trade(game["price"], game["first"], game["second"]))

    @property
    def horizons(self) -> Integers:
        return self.records["horizon"].astype(np.int64)

    def _tables_with(self, changed: Mapping[int, Source], slots: Integers) -> MarketTables:
        sources = [changed.get(slot, source) for slot, source in enumerate(self.tables.sources)]
        if len(slots) < len(sources):
            return DrawnTables(sources, [self.tables.drawn(slot) for slot in range(len(sources))])
        is_shared = all(source is sources[0] for source in sources)
        return tables_for(sources[0], len(sources)) if is_shared else DrawnTables(sources)


def first_market_keys(first_seed: int, count: int) -> Keys:
    """What decides the first markets of games with the seeds `first_seed`, `first_seed + 1` and so on."""
    streams, keys = np.zeros(count, rules.STREAM), np.zeros(count, np.uint64)
    streams["seed"] = np.arange(count, dtype=np.uint64) + np.uint64(first_seed)
    rules.next_market_keys(streams, np.arange(count, dtype=np.int64), keys)
    return keys


def as_price(action: Any) -> float:
    values = real_array("the price", action)
    if values.size != 1:
        raise InputError(f"the action must be one price, not of shape {values.shape}")
    if not np.isfinite(values).all():
        raise InputError(f"the price must be finite, not {values.item()}")
    return float(values.item())


def _horizons(horizon: int | Sequence[int], size: int) -> list[int]:
    if not isinstance(horizon, list | tuple):
        return [whole_number("horizon", horizon, 1, MAX_HORIZON)]
    if len(horizon) != size:
        raise InputError(f"{size} envs need one horizon or {size}, not {len(horizon)}")
    return [whole_number("horizon", rounds, 1, MAX_HORIZON) for rounds in horizon]
