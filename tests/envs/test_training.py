import warnings

import gymnasium as gym
import numpy as np
import pytest
from reference import TRAINING_IDS, regret_env
from scipy import stats
from stable_baselines3.common.env_checker import check_env

import brokerage_gym as bg


@pytest.mark.parametrize("env_id", TRAINING_IDS)
@pytest.mark.parametrize("observation", [None, "raw"])
def test_sb3s_checker_has_no_complaint(env_id, observation):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        check_env(gym.make(gym.spec(env_id), observation=observation))


@pytest.mark.parametrize("feedback", ["full", "twobit"])
def test_it_is_the_same_game_and_the_suggestion_needs_only_raw_observations(feedback):
    game = regret_env(f"BrokerageEnv-{feedback}", horizon=80)
    summarised = gym.make(f"BrokerageRL-{feedback}-v0", horizon=80)
    unsummarised = gym.make(f"BrokerageRL-{feedback}-v0", horizon=80, observation="raw")
    for seed in (0, None):
        outsider = bg.make_agent("ftm" if feedback == "full" else "adaptive").attach(game)
        outsider.predict(game.reset(seed=seed)[0])
        summarised.reset(seed=seed), unsummarised.reset(seed=seed)
        for action in np.random.default_rng(0).uniform(-1, 1, 80):
            raw, _, ended, _, truth = game.step((action + 1) / 2)
            summary, reward, _, _, info = summarised.step([action])
            assert (reward, info) == (-truth["regret"], {})
            assert summary in summarised.observation_space
            assert ended or (summary[0] + 1) / 2 == pytest.approx(outsider.predict(raw)[0][0], abs=1e-7)
            assert np.array_equal(unsummarised.step([action])[0], raw.astype(np.float32))


def test_the_full_summary_holds_the_samples_moments():
    env, valuations = gym.make("BrokerageRL-full-v0", market="beta:2,5"), []
    env.reset(seed=0)
    for _ in range(500):
        summary = env.step([0])[0]
        valuations += env.unwrapped.last_valuations
    mean, spread = np.mean(valuations), np.std(valuations)
    error, gaps = 2 * spread / np.sqrt(1000), np.array([mean - min(valuations), max(valuations) - mean])
    expected = [
        2 * mean - 1,
        4 + np.log(error),
        np.log(spread) + 2,
        stats.skew(valuations),
        *(gaps / spread - 2),
    ]
    assert summary[[0, 1, 5, 6, 7, 8]] == pytest.approx(expected, abs=0.005)


@pytest.mark.parametrize(("feedback", "name"), [("full", "ftm"), ("twobit", "adaptive")])
def test_following_the_suggestion_is_the_built_in_agent(feedback, name):
    class Follower:
        def predict(self, observations, state=None, episode_start=None, deterministic=False):
            return observations[:, :1], None

    followed = bg.evaluate(Follower(), env_id=f"BrokerageRL-{feedback}-v0", horizon=200, runs=64)
    assert (followed.league, "guided" in repr(followed)) == ("guided", True)
    assert np.median(np.abs(followed.regret - bg.evaluate(name, horizon=200, runs=64).regret)) < 1e-4
