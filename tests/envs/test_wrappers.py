import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from reference import gain, regret_env

import brokerage_gym as bg


def test_regret_is_exact_and_realised_regret_is_not_the_same_thing():
    env = regret_env("BrokerageEnv-full", market="round-numbers", horizon=200)
    for seed in (0, None):
        _, info = env.reset(seed=seed)
        assert info == {"regret": 0.0, "cumulative_regret": 0.0, "realized_regret": 0.0}
        market, total, realised = env.unwrapped.market, 0, 0
        for price in np.random.default_rng(0).random(200):
            (first, second, *_), reward, _, _, info = env.step(price)
            regret = market.optimal_gain - market.expected_gain(price)
            total, realised = total + regret, realised + gain(market.optimal_price, first, second) - reward
            assert list(info.values()) == pytest.approx([regret, total, realised])
            assert all(type(value) is float for value in info.values())
        assert abs(total - realised) > 0.01


def test_regret_is_never_negative_near_the_optimum():
    envs = bg.VectorRegretWrapper(gym.make_vec("BrokerageEnv-full", 500))
    envs.reset(seed=0)
    best = np.float32([market.optimal_price for market in envs.unwrapped.markets])
    assert not envs.step(best)[4]["regret"].any()
    assert min(envs.step(np.nextafter(best, np.float32(side)))[4]["regret"].min() for side in (0, 1)) >= 0


@pytest.mark.parametrize("inside", [True, False])
def test_other_wrappers_do_not_disturb_it(inside):
    def disturb(env, kit):
        return kit.TransformReward(
            kit.RescaleAction(env, np.float32(-1), np.float32(1)), lambda reward: 5 * reward + 1
        )

    single, vector = (
        gym.make("BrokerageEnv-full", market="uniform"),
        gym.make_vec("BrokerageEnv-full", 1, market="uniform"),
    )
    for env, wrapper, kit in (
        (single, bg.RegretWrapper, wrappers),
        (vector, bg.VectorRegretWrapper, wrappers.vector),
    ):
        env = wrapper(disturb(env, kit)) if inside else disturb(wrapper(env), kit)
        env.reset(seed=0)
        info = env.step(np.full(env.action_space.shape, -0.5, np.float32))[4]
        assert info["regret"] == pytest.approx(0.0625)


def test_the_wrong_kind_of_env_is_refused():
    with pytest.raises(bg.InputError, match="needs a brokerage env"):
        bg.RegretWrapper(gym.make("CartPole-v1"))
    with pytest.raises(bg.InputError, match="use VectorRegretWrapper"):
        bg.RegretWrapper(gym.make_vec("BrokerageEnv-full", 2))
    with pytest.raises(bg.InputError, match=r"wrappers=\[RegretWrapper\]"):
        bg.VectorRegretWrapper(gym.make_vec("BrokerageEnv-full", 2, "sync"))


def test_a_wrapper_added_in_mid_episode_claims_no_total():
    env = gym.make("BrokerageEnv-full", market="uniform")
    env.reset(seed=0), env.step(0.0)
    env = bg.RegretWrapper(env)
    info = env.step(0.0)[4]
    assert (info["regret"], np.isnan(info["cumulative_regret"])) == (0.25, True)
    env.reset()
    assert env.step(0.0)[4]["cumulative_regret"] == 0.25


class Thrice(gym.Wrapper):
    def step(self, action):
        return [self.env.step(action) for _ in range(3)][-1]


class VectorThrice(gym.vector.VectorWrapper):
    step = Thrice.step


def test_regret_sums_to_its_total_around_a_wrapper_that_repeats_actions():
    game = {"market": "uniform", "horizon": 6}
    single = bg.RegretWrapper(Thrice(bg.RegretWrapper(gym.make("BrokerageEnv-full", **game))))
    vector = bg.VectorRegretWrapper(VectorThrice(gym.make_vec("BrokerageEnv-full", 1, **game)))
    for env in (single, vector, single, vector):
        env.reset()
        infos = [env.step([price])[4] for price in (0, 0.25)]
        assert [info["regret"] for info in infos] == [0.75, 0.1875]
        assert infos[-1]["cumulative_regret"] == 0.9375


def test_infos_as_a_list_are_refused_by_cause():
    envs = bg.VectorRegretWrapper(wrappers.vector.DictInfoToList(gym.make_vec("BrokerageEnv-full", 2)))
    with pytest.raises(bg.InputError, match="put DictInfoToList outside"):
        envs.reset()
