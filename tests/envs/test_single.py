import copy
import pickle
import subprocess
import sys
import warnings

import gymnasium as gym
import joblib
import numpy as np
import pytest
from gymnasium.envs.registration import EnvSpec
from gymnasium.utils.env_checker import check_env
from reference import ALL_IDS, RAW_IDS, gain, on_grid, regret_env

import brokerage_gym as bg
from brokerage_gym import Market


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_gymnasiums_checker_has_no_complaint(env_id):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(gym.spec(env_id)))


def test_importing_the_package_is_light():
    heavy = ["torch", "matplotlib", "pandas", "numba", "scipy"]
    code = f"import sys, brokerage_gym; sys.exit(any(name in sys.modules for name in {heavy}))"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0


@pytest.mark.parametrize("market", ["smooth", "four-atoms", "atoms-and-density"])
def test_rounds_follow_the_rules_under_both_feedback_models(market):
    full, bits = (gym.make(env_id, market=market, horizon=300) for env_id in RAW_IDS)
    assert full.reset(seed=1)[0].tolist() == bits.reset(seed=1)[0].tolist() == [0, 0, 0, 0]
    rng = np.random.default_rng(0)
    for played in range(1, 301):
        price, other_price = (on_grid(value) for value in rng.integers(0, 7, 2) / 6)
        (first, second, *rest), reward, terminated, truncated, info = full.step([other_price])
        assert (rest, reward) == ([other_price, played / 300], gain(other_price, first, second))
        assert (terminated, truncated, info) == (played == 300, False, {})
        observation, reward, _, _, info = bits.step([price])
        assert observation.tolist() == [price <= first, price <= second, price, played / 300]
        assert (reward, info) == (gain(price, first, second), {})
    with pytest.raises(gym.error.ResetNeeded):
        full.step([0.5])


def test_realised_gains_average_to_rho():
    market = Market.mixture([Market.beta(2, 5), Market.discrete([0.25], [1])], [0.7, 0.3])
    envs = gym.make_vec("BrokerageEnv-full", 2000, market=market, horizon=100)
    envs.reset(seed=0)
    steps = [envs.step(np.full((2000, 1), 0.25)) for _ in range(100)]
    assert np.mean([step[1] for step in steps]) == pytest.approx(market.expected_gain(0.25), abs=1.5e-3)
    valuations = np.array([step[0][:, :2] for step in steps])
    pairs = [
        (valuations[..., 0], valuations[..., 1]),
        (valuations[1:], valuations[:-1]),
        (valuations[:, 1:], valuations[:, :-1]),
    ]
    assert max(abs(np.corrcoef(a.ravel(), b.ravel())[0, 1]) for a, b in pairs) < 0.01


@pytest.mark.parametrize(
    "price", [1 / 3, np.float32(1 / 3), np.float64(1 / 3), np.array([1 / 3]), np.float32([1 / 3])]
)
def test_an_atom_is_hit_in_any_precision(price):
    market = Market.four_atoms(0.125)
    env = regret_env("BrokerageEnv-full", market=market)
    env.reset(seed=0)
    assert env.step(price)[4]["regret"] == 0
    assert market.expected_gain(price) == market.optimal_gain


def test_continuous_valuations_do_not_tie():
    env = gym.make("BrokerageEnv-full", market="uniform:0.5,0.51", horizon=20_000)
    env.reset(seed=0)
    assert len(np.unique([env.step(0.5)[0][:2] for _ in range(20_000)])) == 40_000


def test_each_episode_has_a_new_market_that_no_constant_price_suits():
    env = gym.make("BrokerageEnv-twobit")
    env.reset(seed=0)
    markets = [(env.reset(), env.unwrapped.market)[1] for _ in range(300)]
    assert len({market.mean for market in markets}) == 300
    prices = np.linspace(0, 1, 51)
    assert (
        np.mean([market.optimal_gain - market.expected_gain(prices) for market in markets], axis=0).min()
        > 0.015
    )


def test_training_rewards_and_clipping():
    for reward, expected in (("expected_gain", [0.16, 0, 0]), ("regret", [-0.09, -0.25, -0.25])):
        env = gym.make("BrokerageEnv-full", market="uniform", reward=reward)
        env.reset(seed=0)
        steps = [env.step(price) for price in (0.2, -3, 1e300)]
        assert [step[1] for step in steps] == pytest.approx(expected)
        assert [step[0][2] for step in steps] == [on_grid(0.2), 0, 1]


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("action", [np.nan, [np.inf], np.array([np.nan]), [0.1, 0.2], [], "0.5", None, 1j])
def test_a_bad_action_changes_nothing(env_id, action):
    env, twin = gym.make(env_id), gym.make(env_id)
    env.reset(seed=0), twin.reset(seed=0)
    with pytest.raises(ValueError, match="price"):
        env.step(action)
    assert env.step(0.5)[0].tolist() == twin.step(0.5)[0].tolist()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize(
    ("kwargs", "cause"),
    [
        ({"horizon": 0}, "horizon must be between"),
        ({"horizon": 2.5}, "horizon must be an integer"),
        ({"horizon": 10**12}, "1,000,000,000"),
        ({"reward": "regrets"}, "Did you mean 'regret'"),
        ({"horizont": 5}, "horizont"),
    ],
)
def test_bad_arguments_are_refused(make, kwargs, cause):
    for env_id in ("BrokerageEnv-full", "BrokerageRL-twobit-v0"):
        with pytest.raises((bg.InputError, TypeError), match=cause):
            make(env_id, **kwargs)


def test_stepping_before_a_reset_is_an_error():
    for env in (gym.make("BrokerageEnv-full"), gym.make_vec("BrokerageEnv-full", 1)):
        with pytest.raises(gym.error.ResetNeeded):
            env.step([0.5])


def test_seeds_matter_and_leave_the_global_generator_alone():
    def valuations(seed):
        env = gym.make("BrokerageEnv-full")
        env.reset(seed=seed)
        return tuple(env.step(0.5)[0])

    before = pickle.dumps(np.random.get_state())  # noqa: NPY002
    assert len({valuations(seed) for seed in (0, 0, 1, 2**64 - 1, np.int64(1), None, None)}) == 5
    assert pickle.dumps(np.random.get_state()) == before  # noqa: NPY002


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("market", ["smooth", "gaps"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_a_copy_goes_on_from_mid_episode(env_id, market, clone):
    single = regret_env(env_id, market=market, horizon=6)
    vector = bg.VectorRegretWrapper(gym.make_vec(env_id, 1, market=market, horizon=6))
    for env in (single, vector):
        env.reset(seed=3)
        env.step([0.3])
        twin = clone(env)
        for _ in range(2):
            np.testing.assert_equal([twin.step([0.6]) for _ in range(5)], [env.step([0.6]) for _ in range(5)])
            np.testing.assert_equal(twin.reset(), env.reset())


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_returned_values_never_change(env_id):
    for env in (regret_env(env_id, horizon=3), bg.VectorRegretWrapper(gym.make_vec(env_id, 1, horizon=3))):
        returned = [env.reset(seed=0), env.step([0.3])]
        snapshot = copy.deepcopy(returned)
        env.step([0.9]), env.step([0.1]), env.reset()
        np.testing.assert_equal(returned, snapshot)


@pytest.mark.parametrize(
    "market", ["gaps", bg.resolve_market("gaps"), Market.beta(2, 5), Market.from_samples([3, 4, 9])]
)
def test_the_spec_survives_json(market):
    env = regret_env("BrokerageEnv-full", market=market, horizon=5)
    twin = gym.make(EnvSpec.from_json(env.spec.to_json()))
    np.testing.assert_equal(twin.reset(seed=1), env.reset(seed=1))
    assert twin.step(0.4)[4] == pytest.approx(env.step(0.4)[4])


def test_a_users_prior_and_its_failure():
    calls = []

    def prior(rng):
        calls.append(rng.random())
        return None if len(calls) == 3 else Market.uniform(0, 0.5 + calls[-1] / 2)

    env = gym.make("BrokerageEnv-full", market=prior)
    env.reset(seed=0)
    with pytest.raises(bg.InputError, match="must return a Market"):
        env.reset()
    env.reset()
    assert calls[1] != calls[2] == calls[3]  # The first call showed d, when the env was made.
    assert env.unwrapped.market.mean == pytest.approx(0.25 + calls[3] / 4)


def test_frames_show_the_game():
    env, envs = (
        gym.make("BrokerageEnv-full", render_mode="rgb_array"),
        gym.make_vec("BrokerageEnv-full", 2, render_mode="rgb_array"),
    )
    env.reset(seed=1), envs.reset(seed=0)
    blank = env.render()
    env.step(0.3), envs.step([0.8, 0.3])
    assert (blank.shape, blank.dtype) == ((480, 640, 3), np.uint8)
    assert (env.render() != blank).any()
    assert np.array_equal(envs.render()[1], env.render())


def test_human_rendering_goes_through_gymnasiums_wrapper():
    with pytest.warns(UserWarning, match="HumanRendering"):
        env = gym.make("BrokerageEnv-twobit", render_mode="human")
    env.reset(seed=0)
    env.step(0.5)
    assert env.window.get_size() == (640, 480)
    env.close()


@pytest.mark.parametrize("make", [gym.make, gym.make_vec])
@pytest.mark.parametrize("env_id", [env_id for env_id in ALL_IDS if "twobit" in env_id])
def test_an_id_cannot_be_given_the_other_feedback(make, env_id):
    with pytest.raises(bg.InputError, match=f"make {env_id.replace('twobit', 'full')}"):
        make(env_id, feedback="full")


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("market", ["needle:0.3", "gaps", "smooth"])
def test_a_reset_can_change_the_market_for_good(env_id, market):
    env, twin = regret_env(env_id, market="beta:2,5", horizon=3), regret_env(env_id, market=market, horizon=3)
    env.reset(seed=9), env.step(0.2)
    np.testing.assert_equal(env.reset(seed=1, options={"market": market}), twin.reset(seed=1))
    for options, cause in (
        ({"markets": "gaps"}, "Did you mean 'market'"),
        ({"market": "gap"}, "Did you mean 'gaps'"),
    ):
        with pytest.raises(bg.InputError, match=cause):
            env.reset(seed=2, options=options)
    for _ in range(2):
        np.testing.assert_equal([env.step(0.3) for _ in range(3)], [twin.step(0.3) for _ in range(3)])
        env.reset(), twin.reset()


@pytest.mark.parametrize("env_id", ALL_IDS)
@pytest.mark.parametrize("market", ["smooth", "gaps", "beta:2,5"])
def test_an_env_from_a_read_only_map_plays_on(tmp_path, env_id, market):
    single = regret_env(env_id, market=market, horizon=3)
    vector = bg.VectorRegretWrapper(gym.make_vec(env_id, 1, market=market, horizon=3))
    for env in (single, vector):
        env.reset(seed=0), env.step([0.3])
        joblib.dump(env, tmp_path / "env")
        twin = joblib.load(tmp_path / "env", mmap_mode="r")
        np.testing.assert_equal([twin.step([0.6]), twin.reset()], [env.step([0.6]), env.reset()])


def test_two_threads_can_be_the_first_to_use_the_package():
    program = """
import concurrent.futures, gymnasium as gym, brokerage_gym as bg
with concurrent.futures.ThreadPoolExecutor(2) as pool:
    uses = pool.submit(gym.make, "BrokerageRL-twobit-v1"), pool.submit(getattr, bg, "evaluate")
[use.result() for use in uses]
"""
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0
