"""The agents for drift and for contexts, and what any agent is told of a schedule."""

import math

import gymnasium as gym
import numpy as np
import pytest
from reference import RunningMean, explore_then_commit, play, regret_env

import brokerage_gym as bg
from brokerage_gym import Market, Schedule
from brokerage_gym.agents import Ridge
from brokerage_gym.agents.catalogue import BUILT_IN
from brokerage_gym.evaluation.bounds import paper_bound


def record(name, feedback, market, horizon, **parameters):
    """Each round's context, price and two valuations."""
    env = gym.make(f"BrokerageEnv-{feedback}", market=market, horizon=horizon)
    agent, observation, rounds = (
        bg.make_agent(name, feedback, **parameters).attach(env, 0),
        env.reset(seed=2)[0],
        [],
    )
    for _ in range(horizon):
        context, observation = observation[4:], env.step(agent.predict(observation)[0])[0]
        rounds.append((context, env.last_price, np.array(env.last_valuations)))
    return rounds, env


def test_discounted_posts_the_weighted_mean():
    rounds, _ = record("discounted", "full", "drift", 60, discount=0.8)
    means = [valuations.mean() for *_, valuations in rounds]
    expected = [np.average(means[:played], weights=0.8 ** np.arange(played)[::-1]) for played in range(1, 60)]
    assert [price for _, price, _ in rounds] == pytest.approx([0.5, *expected], abs=1e-7)


def test_etc_restart_is_etc_in_each_interval():
    agent = bg.make_agent("etc-restart", interval=17, exploration=6)
    prices, valuations, _ = play(agent, gym.make("BrokerageEnv-twobit", market="drift", horizon=60), 0)
    expected = [
        explore_then_commit(valuations[2 * (played - played % 17) : 2 * played], 6) for played in range(60)
    ]
    assert prices == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize("market", ["linear-5", "smooth"])
def test_ridge_posts_the_solution_of_its_equations(market):
    rounds, _ = record("ridge", "full", market, 80)
    size = max(len(rounds[0][0]), 1)
    matrix, vector = np.eye(size) / size, np.zeros(size)
    for context, price, valuations in rounds:
        context = context if len(context) else np.ones(1)
        assert price == pytest.approx(np.clip(context @ np.linalg.solve(matrix, vector), 0, 1), abs=1e-7)
        matrix, vector = matrix + 2 * np.outer(context, context), vector + valuations.sum() * context


def test_scouting_ridge_learns_only_where_it_scouts():
    rounds, env = record("scouting-ridge", "twobit", "linear-5", 600)
    matrix, vector, scouted = np.eye(5) / 5, np.zeros(5), []
    threshold = math.sqrt(10 * math.log(1 + 10 * 600) / (env.market.density_bound * 600))
    for context, price, valuations in rounds:
        if 2 * context @ np.linalg.solve(matrix, context) > threshold:
            matrix, vector = (
                matrix + np.outer(context, context),
                vector + context * np.mean(price <= valuations),
            )
            scouted.append(price)
        else:
            assert price == pytest.approx(np.clip(context @ np.linalg.solve(matrix, vector), 0, 1), abs=1e-7)
    assert 50 < len(scouted) < 400
    assert np.sort(scouted) == pytest.approx(np.linspace(0, 1, len(scouted)), abs=0.15)


@pytest.mark.parametrize("market", ["linear-5", "drift"])
def test_median_keeps_a_least_step_and_regresses_on_contexts(market):
    rounds, _ = record("median", "twobit", market, 99, step=0.4, least_step=0.01)
    contexts = np.array([context for context, *_ in rounds])
    intercept, slopes = 0.5, np.zeros(contexts.shape[1])
    for played, (context, price, valuations) in enumerate(rounds, 1):
        assert price == pytest.approx(intercept + slopes @ context, abs=1e-5)
        move = max(0.4 / (played + len(context)), 0.01) * (np.mean(price <= valuations) - 0.5)
        mean, variance = contexts[:played].mean(axis=0), contexts[:played].var(axis=0) + 0.1 / played
        turn = move * (context - mean) / variance
        intercept, slopes = intercept + move - turn @ mean, slopes + turn


def test_the_contextual_baselines_grow_as_their_paper_says():
    def growth(name):
        long, short = (
            bg.evaluate(name, market="context", horizon=rounds, runs=32).mean for rounds in (40_000, 2500)
        )
        return math.log(long / short, 16)

    assert growth("ridge") < 0.15
    assert 0.45 < growth("scouting-ridge") < 0.75


@pytest.mark.parametrize(
    ("ours", "rival", "feedback", "market", "most"),
    [
        ("tracking", "discounted", "full", "drift", 0.6),
        ("tracking", "median(least_step=auto)", "twobit", "drift", 0.9),
        ("tracking", "ftm", "full", "smooth", 2),
        ("tracking", "adaptive", "twobit", "smooth", 2),
        ("contextual", "median", "twobit", "context", 0.9),
    ],
)
def test_ours_beside_their_rivals(ours, rival, feedback, market, most):
    results = [
        bg.evaluate(name, feedback=feedback, market=market, horizon=10_000, runs=96) for name in (ours, rival)
    ]
    assert results[0].ratio_to(results[1]).value < most


@pytest.mark.parametrize("feedback", ["full", "twobit"])
def test_tracking_survives_jumps_between_extremes(feedback):
    ends = [
        Market.uniform(0, 0.01),
        Market.uniform(0.9, 1),
        Market.discrete([0.3], [1]),
        Market.uniform(0.5, 0.7),
    ]
    env = gym.make(f"BrokerageEnv-{feedback}", market=Schedule.sequence(ends), horizon=8000)
    prices, *_ = play(bg.make_agent("tracking", feedback).attach(env), env, 0)
    assert np.median(np.reshape(prices, (4, -1))[:, 1000:], axis=1) == pytest.approx(
        [0, 0.95, 0.3, 0.6], abs=0.06
    )


@pytest.mark.parametrize("market", ["shape-switches", "context"])
@pytest.mark.parametrize(
    ("feedback", "name"), [(model, name) for model in BUILT_IN for name in BUILT_IN[model]]
)
def test_every_agent_plays_a_schedule_alike_through_predict_and_evaluate(feedback, name, market):
    result = bg.evaluate(name, feedback=feedback, market=market, horizon=70, runs=2, seed=4)
    envs = bg.VectorRegretWrapper(gym.make_vec(f"BrokerageEnv-{feedback}", 2, market=market, horizon=70))
    agent, observations = (
        bg.make_agent(name, feedback).attach(envs),
        envs.reset(seed=bg.derive_seed(4, "evaluation"))[0],
    )
    for _ in range(70):
        observations, *_, infos = envs.step(agent.predict(observations)[0])
    assert np.array_equal(infos["cumulative_regret"], result.regret) != (name in ("random", "scouting-ridge"))
    assert (result.mean < 1e-9) == (name == "oracle")
    assert paper_bound(result) is None


def test_a_python_agent_is_told_each_rounds_context_and_market_and_the_largest_m():
    class Told(bg.Agent):
        needs = ("market", "density_bound", "value_range")

        def reset(self, horizon, rng):
            assert (self.context.shape, self.value_range) == (shape, (0, 1))
            assert self.density_bound == pytest.approx(10)

        def act(self):
            assert self.context.base is None  # A view would reach the later rows.
            assert self.context == pytest.approx([self.market.mean] * len(self.context))
            self.priced = self.context
            return self.market.optimal_price

        def observe(self, feedback):
            assert self.context is self.priced

    values = np.linspace(0.2, 0.8, 30)
    path = Schedule.path(values, Market.uniform(0, 0.1), np.column_stack([values] * 2), "shuffle")
    for market, shape in (
        (path, (2,)),
        (Schedule.sequence([Market.uniform(), Market.uniform(0, 0.1)]), (0,)),
    ):
        assert bg.evaluate(Told, feedback="full", market=market, horizon=30, runs=2).mean < 1e-9, shape
        env = regret_env("BrokerageEnv-twobit", market=market, horizon=30)
        assert play(Told().attach(env), env, 0)[2]["cumulative_regret"] < 1e-9


def test_contexts_reach_a_subclass_and_an_unattached_agent_and_may_be_ignored():
    class Mine(Ridge):
        def act(self):
            return super().act()

    trial = {"feedback": "full", "market": "linear-5", "horizon": 50, "runs": 2}
    expected = bg.evaluate("ridge", **trial).regret
    assert bg.evaluate(Mine, **trial).regret.tolist() == expected.tolist()
    for agent in (Mine(), Ridge()):
        env = regret_env("BrokerageEnv-full", market="linear-5", horizon=50)
        assert play(agent, env, bg.derive_seed(0, "evaluation"))[2]["cumulative_regret"] == expected[0]
    assert bg.evaluate(RunningMean, **trial).regret == pytest.approx(bg.evaluate("ftm", **trial).regret)


@pytest.mark.parametrize("wrappers", [None, [gym.Wrapper]])
def test_a_policy_gets_the_contexts_that_it_has_room_for(wrappers):
    class Last:
        def __init__(self, size):
            self.observation_space = gym.spaces.Box(0, 1, (size,), np.float64)

        def predict(self, observations, state=None, episode_start=None, deterministic=True):
            assert observations.shape[1:] == self.observation_space.shape
            return observations[:, -1:], None

    values = np.linspace(0.2, 0.8, 30)
    trial = {
        "market": Schedule.path(values, Market.uniform(0, 0.1), values[:, None], "shuffle"),
        "horizon": 9,
    }
    trial |= {"env_id": "BrokerageEnv-full", "runs": 3, "wrappers": wrappers}
    assert bg.evaluate(Last(5), **trial).mean < 1e-9 < bg.evaluate(Last(4), **trial).mean
    with pytest.raises(bg.InputError, match="contexts of d = 3, but the market has d = 1"):
        bg.evaluate(Last(7), **trial)


def test_results_on_two_orders_of_the_same_markets_are_not_paired():
    markets = [Market.uniform(0, 0.5), Market.uniform(0.5, 1)]
    first, second = (
        bg.evaluate("ftm", market=Schedule.sequence(own), runs=2) for own in (markets, markets[::-1])
    )
    with pytest.raises(bg.InputError, match="differ in their market"):
        first.ratio_to(second)


def test_a_wrapper_whose_size_does_not_depend_on_d_gets_the_contexts():
    space = gym.spaces.Box(0, 1, (1,), np.float64)

    class Echo:
        observation_space = space

        def predict(self, observations, state=None, episode_start=None, deterministic=True):
            return observations, None

    values = np.linspace(0.2, 0.8, 30)
    market = Schedule.path(values, Market.uniform(0, 0.1), values[:, None], "shuffle")
    wrappers = [lambda env: gym.wrappers.TransformObservation(env, lambda whole: whole[-1:], space)]
    assert (
        bg.evaluate(
            Echo(), env_id="BrokerageEnv-full", wrappers=wrappers, market=market, horizon=9, runs=2
        ).mean
        < 1e-9
    )


def test_a_built_in_agent_inside_another_does_not_lose_the_contexts_in_silence():
    class Holder(bg.Agent):
        def __init__(self, passes_them_on):
            self.passes_them_on, self.inner = passes_them_on, Ridge()

        def tell(self):
            if self.passes_them_on:
                self.inner.context = self.context
            return self.inner

        def reset(self, horizon, rng):
            self.tell().reset(horizon, rng)

        def act(self):
            return self.tell().act()

        def observe(self, feedback):
            self.inner.observe(feedback)

    trial = {"feedback": "full", "market": "linear-5", "horizon": 30, "runs": 2}
    assert bg.evaluate(Holder(True), **trial).mean == bg.evaluate("ridge", **trial).mean
    with pytest.raises(bg.InputError, match="Ridge inside this agent is not given the market"):
        bg.evaluate(Holder(False), **trial)
