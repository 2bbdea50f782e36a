"""Train Stable-Baselines3's SAC, with its stock policy, on the statistics of the history.

python train/sac.py --feedback twobit
"""

from dataclasses import dataclass

from harness import RunSettings, run, train
from stable_baselines3 import SAC
from stable_baselines3.common.vec_env import VecEnv


@dataclass(kw_only=True)
class Settings(RunSettings):
    steps: int = 1_000_000
    envs: int = 64
    """There is one gradient step for each step of all the envs."""
    horizon: int = 1000
    buffer_size: int = 500_000
    learning_rate: float = 1e-3
    gamma: float = 0.99
    """For two bits. Full feedback uses 0, since a price changes nothing later."""
    target_entropy: float = -3.0
    """Good prices are precise, so this is below SAC's usual -1."""


def main(settings: Settings) -> None:
    full = settings.feedback == "full"

    def new_model(env: VecEnv, seed: int) -> SAC:
        return SAC(
            "MlpPolicy",
            env,
            buffer_size=settings.buffer_size,
            learning_rate=settings.learning_rate,
            gamma=0.0 if full else settings.gamma,
            ent_coef="auto_0.01",
            target_entropy=settings.target_entropy,
            policy_kwargs={"net_arch": [64, 64]},
            seed=seed,
            device="cpu",
        )

    train(
        SAC,
        new_model,
        settings,
        steps=settings.steps,
        envs=settings.envs,
        deterministic=full,
        horizon=settings.horizon,
    )


if __name__ == "__main__":
    run(main, Settings, __doc__)
