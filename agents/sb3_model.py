"""Train stock PPO as in the README, save it, and compare the file with ETC. It needs the train extra.

python agents/sb3_model.py [STEPS]
"""

import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecNormalize

import brokerage_gym as bg
from brokerage_gym.sb3 import make_vec_env, save_model

STEPS = 24_000_000


def new_model(seed: int) -> PPO:
    env = make_vec_env("BrokerageRL-twobit-v1", n_envs=2048, horizon=[500 + i // 2 for i in range(2048)])
    scaled = VecNormalize(env, norm_obs=False, gamma=0.95)
    network = {"activation_fn": torch.nn.ReLU, "log_std_init": -2}
    settings: Any = {"n_steps": 8, "batch_size": 2048, "n_epochs": 1, "gamma": 0.95, "gae_lambda": 0.5}
    return PPO("MlpPolicy", scaled, LinearSchedule(1e-3, 0, 1), policy_kwargs=network, seed=seed, **settings)


if __name__ == "__main__":
    model = new_model(seed=0).learn(int(sys.argv[1]) if len(sys.argv) > 1 else STEPS)
    with tempfile.TemporaryDirectory() as folder:
        # Unlike model.save, this records the env ID and the mode, so evaluation needs no more arguments.
        save_model(model, Path(folder, "model.zip"), deterministic=True)
        print(bg.evaluate(Path(folder, "model.zip")))
    print(bg.evaluate("etc"))
