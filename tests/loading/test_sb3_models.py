"""A model is evaluated in the game that it was trained in, or not at all."""

import functools
import pickle
import random

import gymnasium as gym
import numpy as np
import pytest
import torch
from gymnasium import wrappers
from stable_baselines3 import DQN, PPO, SAC
from stable_baselines3.common.env_util import make_vec_env as sb3_make_vec_env
from stable_baselines3.common.vec_env import SubprocVecEnv, VecFrameStack, VecNormalize

import brokerage_gym as bg
from brokerage_gym.sb3 import OffsetPolicy, RegretCallback, export_policy, make_vec_env, save_model

ID, TRIAL = "BrokerageRL-full-v0", {"horizon": 20, "runs": 3}
WRAPPERS = {
    "FrameStackObservation": functools.partial(wrappers.FrameStackObservation, stack_size=3),
    "RescaleAction": functools.partial(
        wrappers.RescaleAction, min_action=np.float32(0), max_action=np.float32(4)
    ),
    "TransformObservation": lambda env: wrappers.TransformObservation(
        env, np.negative, env.observation_space
    ),
    "TransformAction": lambda env: wrappers.TransformAction(env, np.negative, env.action_space),
    "DiscretizeAction": lambda env: wrappers.DiscretizeAction(env, 9),
    "RepeatAction": lambda env: wrappers.RepeatAction(env, 3),
}


def by_hand(model, wrapper):
    regrets, env = [], wrapper(bg.RegretWrapper(gym.make(ID, horizon=20)))
    for run in range(3):
        (observation, _), terminated = env.reset(seed=bg.derive_seed(0, "evaluation") + run), False
        while not terminated:
            observation, _, terminated, _, info = env.step(model.predict(observation, deterministic=True)[0])
        regrets.append(info["cumulative_regret"])
    return pytest.approx(regrets, rel=1e-5)


@pytest.mark.parametrize("name", [name for name in WRAPPERS if hasattr(wrappers, name)])
def test_a_wrapper_is_asked_for_and_then_applied(tmp_path, name):
    algorithm, wrapper = DQN if name == "DiscretizeAction" else PPO, WRAPPERS[name]
    settings = {"buffer_size": 99} if algorithm is DQN else {"n_steps": 64}
    model = algorithm("MlpPolicy", wrapper(gym.make(ID)), seed=0, **settings).learn(64)
    save_model(model, tmp_path / "recorded.zip")
    model.save(tmp_path / "plain.zip")
    for agent in (model, tmp_path / "recorded.zip"):
        with pytest.raises(bg.InputError, match=f"under {name}.*wrappers="):
            bg.evaluate(agent, **TRIAL)
    for agent in (model, tmp_path / "recorded.zip", tmp_path / "plain.zip"):
        result = bg.evaluate(agent, env_id=ID, wrappers=[wrapper], deterministic=True, **TRIAL)
        assert result.regret == by_hand(model, wrapper)
    sampled = [bg.evaluate(model, wrappers=[wrapper], deterministic=False, **TRIAL).mean for _ in range(2)]
    assert sampled[0] == sampled[1]


def test_wrappers_are_seen_in_workers_and_around_the_vec_env():
    make = functools.partial(gym.make, f"brokerage_gym:{ID}")
    remote = SubprocVecEnv([lambda: WRAPPERS["TransformAction"](make())], start_method="spawn")
    for envs, name in ((remote, "TransformAction"), (VecFrameStack(make_vec_env(ID, 2), 2), "VecFrameStack")):
        with pytest.raises(bg.InputError, match=f"under {name}"):
            bg.evaluate(PPO("MlpPolicy", envs))
        envs.close()


def test_harmless_wrappers_change_nothing():
    class Doubled(gym.RewardWrapper):
        def reward(self, reward):
            return 2 * reward

    model = PPO("MlpPolicy", sb3_make_vec_env(ID, wrapper_class=lambda env: Doubled(bg.RegretWrapper(env))))
    for market in ("smooth", "gaps"):
        plain, wrapped = (
            bg.evaluate(model, market=market, wrappers=given, **TRIAL) for given in (None, [Doubled])
        )
        for name in ("curves", "realized_regret", "density_bounds", "clipped"):
            np.testing.assert_equal(getattr(wrapped, name), getattr(plain, name))


def test_wrappers_that_would_change_the_runs_are_refused():
    model = PPO("MlpPolicy", make_vec_env(ID, 1))
    with pytest.raises(bg.InputError, match="cut an episode short"):
        bg.evaluate(model, wrappers=[functools.partial(wrappers.TimeLimit, max_episode_steps=5)], **TRIAL)
    with pytest.raises(bg.InputError, match="wrappers are for policies"):
        bg.evaluate("ftm", wrappers=[bg.RegretWrapper])
    with pytest.raises(bg.InputError, match="must be a list"):
        bg.evaluate(model, wrappers=bg.RegretWrapper)


def test_the_callback_takes_wrappers(tmp_path):
    wrapper = WRAPPERS["TransformAction"]
    callback = RegretCallback(64, tmp_path / "best.zip", wrappers=[wrapper], deterministic=True, **TRIAL)
    PPO("MlpPolicy", wrapper(gym.make(ID)), n_steps=64).learn(64, callback)
    held_out = {"seed": bg.derive_seed(0, "validation"), **TRIAL}
    assert bg.evaluate(tmp_path / "best.zip", wrappers=[wrapper], **held_out).mean == callback.best_regret


@pytest.mark.parametrize("algorithm", [SAC, PPO])
def test_a_normalised_model_on_a_plain_env_is_refused(tmp_path, algorithm):
    envs, settings = (
        VecNormalize(make_vec_env(ID, 1)),
        {"buffer_size": 99} if algorithm is SAC else {"n_steps": 64},
    )
    model = algorithm("MlpPolicy", envs, seed=0, **settings).learn(64)
    model.save(tmp_path / "model.zip"), envs.save(tmp_path / "statistics.pkl")
    loaded, expected = (
        algorithm.load(tmp_path / "model.zip", make_vec_env(ID, 1)),
        bg.evaluate(model, **TRIAL).mean,
    )
    with pytest.raises(bg.InputError, match="trained under VecNormalize"):
        bg.evaluate(loaded, **TRIAL)
    assert bg.evaluate(loaded, vecnormalize=tmp_path / "statistics.pkl", **TRIAL).mean == expected
    assert bg.evaluate(loaded, vecnormalize="none", **TRIAL).mean != expected
    loaded.set_env(VecNormalize.load(tmp_path / "statistics.pkl", make_vec_env(ID, 1)))
    assert bg.evaluate(loaded, **TRIAL).mean == expected


def test_a_plain_model_on_a_normalised_env_is_refused():
    model = PPO("MlpPolicy", make_vec_env(ID, 1), n_steps=64).learn(64)
    model.set_env(VecNormalize(make_vec_env(ID, 1)))
    with pytest.raises(bg.InputError, match="not trained under its env"):
        bg.evaluate(model)


def generators():
    return pickle.dumps([random.getstate(), np.random.get_state(), torch.get_rng_state().numpy()])  # noqa: NPY002


@pytest.mark.parametrize("algorithm", [SAC, PPO])
def test_a_sampled_gsde_model_has_one_result_and_touches_no_generator(tmp_path, algorithm):
    settings = {"buffer_size": 99} if algorithm is SAC else {"n_steps": 64}
    for seed in (None, 1):
        model = algorithm("MlpPolicy", make_vec_env(ID, 1), use_sde=True, seed=seed, **settings).learn(128)
        model.save(tmp_path / "model.zip")
        agents = model, algorithm.load(tmp_path / "model.zip"), tmp_path / "model.zip", tmp_path / "model.zip"
        before, trial = (
            generators(),
            {"market": "needle:0.5", "deterministic": False, "horizon": 1, "runs": 64},
        )
        results = [bg.evaluate(agent, **{**trial, "market": "uniform"}).regret.tolist() for agent in agents]
        assert results == [results[0]] * 4
        assert len(set(results[0])) > 5  # Each run draws its own noise.
        assert generators() == before


@pytest.mark.ecosystem
def test_sampled_models_do_not_depend_on_threaded_workers(tmp_path):
    distributed = pytest.importorskip("distributed")
    model = PPO("MlpPolicy", make_vec_env(ID, 1), policy_kwargs={"net_arch": []})
    run = functools.partial(bg.benchmark, [model], suite="v1", quick=True, deterministic=False)
    with distributed.LocalCluster(None, 1, 2, host="127.0.0.1", dashboard_address=None) as cluster:
        assert run(scheduler=cluster.scheduler_address).scores == run().scores


def test_actions_that_sb3_clipped_are_reported():
    model = PPO("MlpPolicy", make_vec_env(ID, 1), policy_kwargs={"log_std_init": np.log(2)}, seed=0)
    # P[|N(0, 2)| > 1]
    assert bg.evaluate(model, deterministic=False, horizon=50).clipped == pytest.approx(0.617, abs=0.02)
    assert bg.evaluate(model, deterministic=True, horizon=50).clipped == 0


def test_blank_or_stale_statistics_are_not_used(tmp_path):
    model = PPO("MlpPolicy", VecNormalize(make_vec_env(ID, 1)), n_steps=64).learn(64)
    save_model(model, tmp_path / "model.zip")
    with pytest.raises(bg.InputError, match="not trained under its env"):
        bg.evaluate(PPO.load(tmp_path / "model.zip", VecNormalize(make_vec_env(ID, 1))))
    model.learn(64).save(tmp_path / "model.zip")
    with pytest.raises(bg.InputError, match="has no statistics"):
        bg.evaluate(tmp_path / "model.zip")


class ShowingTheReward(gym.Wrapper):
    def step(self, action):
        observation, reward, *rest = self.env.step(action)
        return observation + np.float32(reward), reward, *rest


def test_a_wrapper_gets_no_reward_and_no_blank_statistics():
    model = PPO("MlpPolicy", make_vec_env(ID, 1))
    for wrapper, cause in (
        (ShowingTheReward, "reward, which is withheld"),
        (wrappers.NormalizeObservation, "obs_rms"),
    ):
        with pytest.raises(bg.InputError, match=cause):
            bg.evaluate(model, wrappers=[wrapper], **TRIAL)


def test_a_wrapper_that_changes_nothing_can_be_waived(tmp_path):
    model = PPO(OffsetPolicy, type("Logging", (gym.Wrapper,), {})(gym.make(ID)))
    save_model(model, tmp_path / "model.zip"), export_policy(model, tmp_path / "policy.npz", wrappers=[])
    saved, exported = (
        bg.evaluate(f"{tmp_path}/{name}", **TRIAL) for name in ("model.zip(wrappers=[])", "policy.npz")
    )
    assert saved.mean == pytest.approx(exported.mean, rel=1e-4)
