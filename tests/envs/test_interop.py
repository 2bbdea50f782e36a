"""Gymnasium's and SB3's own machinery, around our envs."""

import functools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers
from reference import ALL_IDS
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.monitor import Monitor
from stable_baselines3.common.vec_env import SubprocVecEnv

import brokerage_gym as bg


@pytest.mark.parametrize("kind", ["AsyncVectorEnv", "SubprocVecEnv"])
def test_spawned_workers_replay_the_native_env(kind):
    make = functools.partial(
        gym.make, "brokerage_gym:BrokerageEnv-full", market=bg.Market.beta(2, 5), horizon=3
    )
    native = gym.make_vec("BrokerageEnv-full", 2, market="beta:2,5", horizon=3, autoreset_mode="SameStep")
    native.reset(seed=4)
    if kind == "AsyncVectorEnv":
        envs = gym.vector.AsyncVectorEnv([make] * 2, context="spawn", autoreset_mode="SameStep")
        envs.reset(seed=4)
    else:
        envs = SubprocVecEnv([make] * 2, start_method="spawn")
        envs.seed(4), envs.reset()
    actions = np.full((2, 1), 0.3, np.float32)
    try:
        for _ in range(8):
            assert np.array_equal(envs.step(actions)[0], native.step(actions)[0])
    finally:
        envs.close()


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_stock_wrappers_count_the_same_return(env_id):
    env = gym.make(env_id, horizon=20, reward="regret")
    for wrapper in (
        bg.RegretWrapper,
        wrappers.RecordEpisodeStatistics,
        wrappers.ClipAction,
        wrappers.NormalizeObservation,
        wrappers.NormalizeReward,
    ):
        env = wrapper(env)
    env = wrappers.FrameStackObservation(env, 3)
    envs = bg.VectorRegretWrapper(gym.make_vec(env_id, 1, horizon=20, reward="regret"))
    for wrapper in (
        wrappers.vector.RecordEpisodeStatistics,
        wrappers.vector.NormalizeObservation,
        wrappers.vector.ClipAction,
    ):
        envs = wrapper(envs)
    env.reset(seed=0), envs.reset(seed=0)
    for _ in range(20):
        info, vector_info = env.step(np.float32([0.3]))[4], envs.step(np.float32([[0.3]]))[4]
    assert info["episode"]["r"] == vector_info["episode"]["r"][0] == -info["cumulative_regret"] < 0


@pytest.mark.parametrize("env_id", ALL_IDS)
def test_vector_infos_convert_to_a_list(env_id):
    # Apart from RecordEpisodeStatistics, whose infos DictInfoToList cannot read in Gymnasium 1.1.0.
    envs = bg.VectorRegretWrapper(gym.make_vec(env_id, 2, market="uniform", horizon=3))
    envs = wrappers.vector.DictInfoToList(envs)
    envs.reset(seed=0)
    low, high = envs.single_action_space.low, envs.single_action_space.high
    for _ in range(3):
        infos = envs.step(np.array([low, (low + high) / 2]))[4]
        assert [info["regret"] for info in infos] == [0.25, 0.0]
    assert [info["cumulative_regret"] for info in infos] == [0.75, 0.0]


def test_sb3s_own_helpers_report_regret():
    envs = make_vec_env(
        lambda: bg.RegretWrapper(gym.make("BrokerageEnv-full", market="uniform", horizon=2)),
        monitor_kwargs={"info_keywords": ("cumulative_regret",)},
    )
    envs.reset(), envs.step(np.zeros((1, 1)))
    assert envs.env_is_wrapped(Monitor) == [True]
    assert envs.step(np.zeros((1, 1)))[3][0]["episode"]["cumulative_regret"] == 0.5
    assert make_vec_env("BrokerageRL-twobit-v0", 2).render_mode == "rgb_array"


def test_an_info_dict_can_be_written_to():
    env = gym.make("BrokerageEnv-full")
    env.reset(seed=0)[1]["env_id"] = 0
    env.step(0.5)[4]["env_id"] = 0
    assert env.step(0.5)[4] == env.reset()[1] == {}
