"""Train PPO briefly, save it, and compare the file with ETC. It needs the train extra.

python agents/sb3_model.py [STEPS]
"""

import sys
import tempfile
from pathlib import Path

from stable_baselines3 import PPO

import brokerage_gym as bg
from brokerage_gym.sb3 import OffsetPolicy, make_vec_env, save_model

if __name__ == "__main__":
    env = make_vec_env("BrokerageRL-twobit-v0", n_envs=512, seed=0)
    model = PPO(OffsetPolicy, env, n_steps=32, batch_size=4096, n_epochs=2, gamma=0, device="cpu")
    model.learn(int(sys.argv[1]) if len(sys.argv) > 1 else 2_000_000)
    with tempfile.TemporaryDirectory() as folder:
        # Unlike model.save, this records the env ID and the mode, so evaluation needs no more arguments.
        save_model(model, Path(folder, "model.zip"), deterministic=True)
        print(bg.evaluate(Path(folder, "model.zip")))
    print(bg.evaluate("etc"))
