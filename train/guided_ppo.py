"""Train a guided policy, like agent `ppo`: an offset from the price that the v0 summary suggests.

python train/guided_ppo.py --feedback twobit
"""

from dataclasses import dataclass

import numpy as np
from harness import RunSettings, run, train
from stable_baselines3 import PPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv

from brokerage_gym.sb3 import OffsetPolicy, export_policy


@dataclass(kw_only=True)
class Settings(RunSettings):
    market: str = "wide"
    steps: int | None = None
    """Env steps. The default is 150 million with two bits and 20 million with full feedback."""
    envs: int = 2048
    shortest_horizon: int = 100
    longest_horizon: int = 10_000
    """Horizons are log-spaced over the envs, which also keeps their episodes out of step."""
    rollout: int = 16
    """Steps of each env between updates."""
    minibatches: int = 8
    epochs: int = 1
    learning_rate: float = 2e-3
    """It falls linearly to 0."""
    gamma: float = 0.9
    """For two bits. It is short, since the summary schedules the probes. Full feedback uses 0."""
    gae_lambda: float = 0.5
    width: int = 64
    """Of each of the two hidden layers."""


def main(settings: Settings) -> None:
    full = settings.feedback == "full"

    def new_model(env: VecEnv, seed: int) -> PPO:
        return PPO(
            OffsetPolicy,
            env,
            n_steps=settings.rollout,
            batch_size=settings.envs * settings.rollout // settings.minibatches,
            n_epochs=settings.epochs,
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            gamma=0.0 if full else settings.gamma,
            gae_lambda=settings.gae_lambda,
            policy_kwargs={"net_arch": [settings.width] * 2},
            seed=seed,
            device="cpu",
        )

    horizons = np.geomspace(settings.shortest_horizon, settings.longest_horizon, settings.envs)
    model, folder = train(
        PPO,
        new_model,
        settings,
        name="guided-ppo",
        id_pattern="BrokerageRL-{}-v0",
        steps=settings.steps or (20_000_000 if full else 150_000_000),
        envs=settings.envs,
        horizon=horizons.round().astype(int).tolist(),
    )
    export_policy(model, folder / "policy.npz")


if __name__ == "__main__":
    run(main, Settings, __doc__)
