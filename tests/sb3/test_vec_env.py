import numpy as np
import pytest
from stable_baselines3 import PPO
from stable_baselines3.common.logger import configure
from stable_baselines3.common.vec_env import VecMonitor

import brokerage_gym as bg
from brokerage_gym.sb3 import make_vec_env

ID = "BrokerageRL-full-v0"


def test_no_two_seeds_share_a_market():
    batches = [make_vec_env(ID, 64, seed=seed) for seed in (2, 3)]
    batches += [
        PPO("MlpPolicy", make_vec_env(ID, 64), seed=seed).env for seed in (0, 1, bg.derive_seed(0), 0)
    ]
    markets = [(envs.reset(), envs.get_attr("market"))[1] for envs in batches]
    assert len({market for batch in markets for market in batch}) == 5 * 64
    assert markets[-1] == markets[2]


def test_training_logs_the_mean_return(tmp_path):
    model = PPO("MlpPolicy", make_vec_env(ID, 2, horizon=8), n_steps=32)
    model.set_logger(configure(str(tmp_path), ["csv"]))
    model.learn(64)
    assert "rollout/ep_rew_mean" in (tmp_path / "progress.csv").read_text()


@pytest.mark.filterwarnings("ignore:The environment is already wrapped")
@pytest.mark.parametrize("outside", [True, False])
def test_a_monitor_can_log_regret(outside):
    keywords, game = {"info_keywords": ("cumulative_regret",)}, {"market": "uniform", "horizon": 2}
    envs = make_vec_env("BrokerageEnv-full", 1, monitor_kwargs=None if outside else keywords, **game)
    envs = VecMonitor(envs, **keywords) if outside else envs
    envs.reset(), envs.step(np.zeros((1, 1)))
    assert envs.step(np.zeros((1, 1)))[3][0]["episode"]["cumulative_regret"] == 0.5


def test_each_env_can_be_given_a_market():
    envs = make_vec_env(ID, 3, horizon=1)
    envs.set_options([{"market": "beta:2,5"}, {}, {"market": "needle:0.5"}])
    envs.reset(), envs.step(np.zeros((3, 1)))
    first, second, third = envs.get_attr("market")
    assert (first, third) == (bg.Market.beta(2, 5), bg.Market.needle(0.5))
    assert len(second.knots) == 65
    envs.set_options({"markte": "uniform"})
    with pytest.raises(bg.InputError, match="Did you mean 'market'"):
        envs.reset()
