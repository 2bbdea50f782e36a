import numpy as np
import pytest
import torch
from stable_baselines3 import A2C, PPO
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.vec_env import VecFrameStack, VecNormalize

import brokerage_gym as bg
from brokerage_gym.sb3 import OffsetPolicy, export_policy, make_vec_env

ID = "BrokerageRL-full-v0"


def new_model(envs=None, algorithm=PPO, ent_coef=0.0, **policy):
    envs = envs or make_vec_env(ID, 2)
    return algorithm(OffsetPolicy, envs, n_steps=32, seed=0, ent_coef=ent_coef, policy_kwargs=policy)


@pytest.mark.parametrize("env_id", [ID, "BrokerageRL-twobit-v0"])
def test_a_changed_observation_is_refused(env_id):
    with pytest.raises(bg.InputError, match="unwrapped"):
        new_model(VecFrameStack(make_vec_env(env_id, 2), 2))
    model = new_model(VecNormalize(make_vec_env(env_id, 2)))
    for use in (bg.evaluate, lambda model: model.learn(64)):
        with pytest.raises(bg.InputError, match="VecNormalize"):
            use(model)
    model = new_model(VecNormalize(make_vec_env(env_id, 2, horizon=9), norm_obs=False)).learn(64)
    assert bg.evaluate(model, deterministic=True, horizon=50).mean < 2


@pytest.mark.parametrize("algorithm", [PPO, A2C])
def test_an_entropy_bonus_is_refused(algorithm):
    with pytest.raises(bg.InputError, match="ent_coef must be 0"):
        new_model(algorithm=algorithm, ent_coef=0.01).learn(64)


def test_log_std_init_scales_the_noise_and_is_saved(tmp_path):
    new_model(log_std_init=-2.0).save(tmp_path / "quiet.zip")
    summary = torch.tensor(make_vec_env(ID, 1).reset())
    quiet, usual = (
        model.policy.get_distribution(summary).distribution.stddev.item()
        for model in (PPO.load(tmp_path / "quiet.zip"), new_model())
    )
    assert quiet / usual == pytest.approx(np.exp(-2))


@pytest.mark.parametrize("layers", [[1024], [], [8, 600, 3]])
def test_any_layers_are_exported(tmp_path, layers):
    model = new_model(net_arch=layers)
    torch.nn.init.normal_(model.policy.action_net.weight, std=0.3)
    export_policy(model, tmp_path / "policy.npz")
    exported, live, guide = (
        bg.evaluate(agent, deterministic=True, horizon=30, runs=8).mean
        for agent in (tmp_path / "policy.npz", model, "ftm")
    )
    assert exported == pytest.approx(live, rel=1e-4) != guide


def test_what_the_arrays_cannot_hold_is_not_exported(tmp_path):
    class Doubling(FlattenExtractor):
        def forward(self, observations):
            return 2 * observations

    diverged = new_model()
    torch.nn.init.constant_(diverged.policy.action_net.bias, np.nan)
    others = [
        {"features_extractor_class": Doubling},
        {"activation_fn": torch.nn.Tanh},
        {"log_std_init": -1.0},
    ]
    for model in (diverged, *(new_model(**policy) for policy in others)):
        with pytest.raises(bg.InputError, match=r"can be exported|must be finite"):
            export_policy(model, tmp_path / "policy.npz")
    assert not list(tmp_path.iterdir())
