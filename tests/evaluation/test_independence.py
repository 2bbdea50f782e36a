"""Runs share neither state nor noise."""

import itertools
import random
import threading
import tracemalloc

import gymnasium as gym
import numpy as np
import pytest
import torch
from reference import RunningMean, play
from scipy import stats

import brokerage_gym as bg
from brokerage_gym.agents import ConstantPrice

TRIAL = {"feedback": "full", "market": "beta:2,5", "horizon": 20, "runs": 16}
SEEN = []


class Averaging(bg.Agent):
    def act(self):
        return np.mean(self.history()) if len(self.history()) else 0.5

    def observe(self, feedback):
        self.history().extend(feedback)


def on_the_class():
    class Hoarder(Averaging):
        seen = []  # noqa: RUF012

        def history(self):
            return self.seen

    return Hoarder


def on_a_base_class():
    return type("Heir", (on_the_class(),), {})


def nested():
    return type("Nested", (Averaging,), {"memory": {"a": []}, "history": lambda self: self.memory["a"]})


def in_the_module():
    return type("Global", (Averaging,), {"history": lambda self: SEEN})


def in_a_default_argument():
    return type("Default", (Averaging,), {"history": lambda self, seen=[]: seen})


def from_the_factory():
    shared = []

    class Holder(Averaging):
        def __init__(self, log):
            self.log = log

        def history(self):
            return self.log

    return lambda: Holder(shared)


def in_an_array():
    class Summing(bg.Agent):
        totals = np.array([0.5, 1.0])

        def act(self):
            return self.totals[0] / self.totals[1]

        def observe(self, feedback):
            self.totals += sum(feedback), 2

    return Summing


def in_a_memo():
    class Memorising(bg.Agent):
        first = {}  # noqa: RUF012

        def act(self):
            return self.first.get("seen", 0.5)

        def observe(self, feedback):
            self.first.setdefault("seen", feedback[0])

    return Memorising


def in_a_number():
    class Counting(bg.Agent):
        episodes = 0

        def reset(self, horizon, rng):
            type(self).episodes += 1

        def act(self):
            return 1 / self.episodes

    return Counting


@pytest.mark.parametrize(
    ("make", "name"),
    [
        (on_the_class, "Hoarder.seen"),
        (on_a_base_class, "Hoarder.seen"),
        (nested, "Nested.memory"),
        (in_the_module, "SEEN"),
        (in_a_default_argument, "history"),
        (from_the_factory, "log"),
        (in_an_array, "Summing.totals"),
        (in_a_memo, "Memorising.first"),
        (in_a_number, "Counting.episodes"),
    ],
)
def test_state_that_outlives_a_run_is_refused_by_name(make, name):
    agent = make()
    for _ in range(2):
        with pytest.raises(bg.InputError, match=f"share .*{name}"):
            bg.evaluate(agent, **TRIAL)


def test_tables_logs_and_caches_keep_working():
    log = []

    class Tidy(RunningMean):
        table, lock, cache = np.arange(3.0), threading.Lock(), {}

        def act(self):
            log.append(self.price)
            return self.price * self.cache.setdefault(self.round, self.table[1])

    class Logging(RunningMean):
        def act(self):
            log.append(self.price)
            return self.price

    expected = bg.evaluate(RunningMean, **TRIAL).mean
    assert bg.evaluate(Logging, **TRIAL).mean == expected
    assert len(log) == 16 * 20
    assert bg.evaluate(Tidy, **TRIAL).mean == expected


def test_the_envs_of_a_batch_do_not_share_a_list_on_the_class():
    envs = bg.VectorRegretWrapper(gym.make_vec("BrokerageEnv-full", 3, horizon=20))
    agent, (observations, _) = on_the_class()().attach(envs), envs.reset(seed=bg.derive_seed(0, "evaluation"))
    for _ in range(20):
        observations, *_, infos = envs.step(agent.predict(observations)[0])
    assert infos["cumulative_regret"] == pytest.approx(
        bg.evaluate("ftm", horizon=20, runs=3).regret, abs=1e-6
    )


GENERATORS = {
    "numpy": (lambda: np.random.default_rng(0), lambda source: source.random()),
    "legacy": (lambda: np.random.RandomState(0), lambda source: source.rand()),
    "python": (lambda: {"deep": [random.Random(0)]}, lambda source: source["deep"][0].random()),
    "torch": (torch.Generator, lambda source: torch.rand(1, generator=source).item()),
    "scipy": (stats.uniform, lambda source: source.rvs()),
    "spawning": (lambda: np.random.default_rng(0), lambda source: source.spawn(1)[0].random()),
    "seeding": (lambda: random.seed(0), lambda source: random.random()),
    "global": (lambda: None, lambda source: random.random() / 2 + np.random.rand() / 2),  # noqa: NPY002
}


@pytest.mark.parametrize("kind", GENERATORS)
@pytest.mark.parametrize("as_instance", [True, False])
def test_a_generator_made_in_init_gives_each_run_its_own_noise(kind, as_instance):
    new_source, draw = GENERATORS[kind]

    class Noisy(bg.Agent):
        def __init__(self):
            self.source = new_source()

        def act(self):
            return draw(self.source)

    first, again = (bg.evaluate(Noisy() if as_instance else Noisy, **TRIAL).regret for _ in range(2))
    assert len(set(first)) == 16
    assert first.tolist() == again.tolist()


def test_runs_may_draw_from_one_generator():
    class Drawing(bg.Agent):
        def __init__(self, source):
            self.source = source

        def act(self):
            return self.source.random()

    source = np.random.default_rng(0)
    assert len(set(bg.evaluate(lambda: Drawing(source), **TRIAL).regret)) == 16
    assert source.random() == np.random.default_rng(0).random(16 * 20 + 1)[-1]


def test_a_factory_of_a_built_in_agent_is_called_for_each_run():
    np.random.seed(1), np.random.rand()  # noqa: NPY002
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    assert len(set(bg.evaluate(lambda: ConstantPrice(np.random.rand()), **TRIAL).regret)) == 16  # noqa: NPY002
    prices = itertools.cycle([0.25, 0.5])
    result = bg.evaluate(lambda: ConstantPrice(next(prices)), **{**TRIAL, "market": "uniform", "runs": 4})
    assert result.regret.tolist() == [0, 1.25, 0, 1.25]
    assert np.array_equal(np.random.get_state()[1], before)  # noqa: NPY002


class Opening:
    """Posts a sweep for 20 rounds, whatever the agent inside would like."""

    rounds = 0

    def sweep(self, own_price):
        self.rounds += 1
        return self.rounds / 21 if self.rounds <= 20 else own_price


class Heir(Opening, bg.agents.Adaptive):
    def act(self):
        return self.sweep(super().act())

    def observe(self, feedback):
        super().observe(tuple(feedback[:]))


class Owner(Opening, bg.Agent):
    def reset(self, horizon, rng):
        self.inner, self.episode = [], (horizon, rng)

    def act(self):
        if not self.inner:
            self.inner.append(bg.make_agent("adaptive"))
            self.inner[0].reset(*self.episode)
        return self.sweep(self.inner[0].act())

    def observe(self, feedback):
        self.inner[0].observe(feedback)


@pytest.mark.parametrize("agent", [Heir, Owner])
def test_adaptive_inside_another_agent_learns_from_the_posted_price(agent):
    env = bg.RegretWrapper(gym.make("BrokerageEnv-twobit", horizon=200))
    inner, opening = bg.make_agent("adaptive").attach(env), Opening()

    class Overruled:
        def predict(self, observation, state):
            price, state = inner.predict(observation, state)
            return opening.sweep(price), state

    expected = play(Overruled(), env, bg.derive_seed(0, "evaluation"))[2]["cumulative_regret"]
    assert bg.evaluate(agent, feedback="twobit", horizon=200, runs=1).mean == expected
    assert play(agent().attach(env), env, bg.derive_seed(0, "evaluation"))[2]["cumulative_regret"] == expected


def test_memory_does_not_grow_with_the_runs_on_large_markets():
    values, peaks = np.random.default_rng(0).random(100_000), []

    def resampled(rng):
        return bg.Market.from_samples(rng.choice(values, len(values)))

    results = []
    for runs in (32, 96):
        tracemalloc.start()
        results.append(bg.evaluate("ftm", market=resampled, horizon=5, runs=runs).regret.tolist())
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.2 * peaks[0] < 2**29
    env = bg.RegretWrapper(gym.make("BrokerageEnv-full", market=resampled, horizon=5))
    last = play(bg.make_agent("ftm"), env, bg.derive_seed(0, "evaluation") + 95)[2]["cumulative_regret"]
    assert (results[1][:32], results[1][-1]) == (results[0], last)
