"""Train Stable-Baselines3's PPO, with its stock policy, on the statistics of the history.

python train/ppo.py --feedback twobit --track drifting
"""

from dataclasses import dataclass

import torch
from harness import RunSettings, run, staggered, train
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv


@dataclass(kw_only=True)
class Settings(RunSettings):
    steps: int = 70_000_000
    envs: int = 2048
    horizon: int = 1000
    rollout: int = 8
    """Steps of each env between updates."""
    minibatches: int = 8
    learning_rate: float = 1e-3
    """It falls linearly to 0. At twice this, training can diverge."""
    gamma: float = 0.9
    """For two bits. Full feedback uses 0, since a price changes nothing later."""
    gae_lambda: float = 0.3
    entropy: float = 0.02
    """Without it the noise dies out, and learning with it."""
    width: int = 64
    """Of each hidden layer. The policy has three, and the value network two."""


def main(settings: Settings) -> None:
    def new_model(env: VecEnv, seed: int) -> PPO:
        return PPO(
            "MlpPolicy",
            env,
            n_steps=settings.rollout,
            batch_size=settings.envs * settings.rollout // settings.minibatches,
            n_epochs=1,
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            gamma=0.0 if settings.feedback == "full" else settings.gamma,
            gae_lambda=settings.gae_lambda,
            ent_coef=settings.entropy,
            policy_kwargs={
                "net_arch": {"pi": [settings.width] * 3, "vf": [settings.width] * 2},
                "activation_fn": torch.nn.SiLU,
                "log_std_init": -2,
            },
            seed=seed,
            device="cpu",
        )

    horizons = staggered(settings.horizon, settings.envs)
    train(
        PPO,
        new_model,
        settings,
        steps=settings.steps,
        envs=settings.envs,
        scales_rewards=True,
        horizon=horizons,
    )


if __name__ == "__main__":
    run(main, Settings, __doc__)
