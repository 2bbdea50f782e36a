"""Train sb3-contrib's RecurrentPPO on the raw observations: the LSTM must do all the inference.

python train/recurrent_ppo.py --feedback twobit
"""

from dataclasses import dataclass

from harness import RunSettings, run, staggered, train
from sb3_contrib import RecurrentPPO
from stable_baselines3.common.utils import LinearSchedule
from stable_baselines3.common.vec_env import VecEnv


@dataclass(kw_only=True)
class Settings(RunSettings):
    steps: int = 12_000_000
    envs: int = 512
    horizon: int = 100
    rollout: int = 20
    """Steps of each env between updates, and so the reach of the gradient through time."""
    minibatches: int = 4
    epochs: int = 1
    learning_rate: float = 3e-3
    """It falls linearly to 0."""
    gamma: float = 0.5
    """For two bits. Full feedback uses 0, since a price changes nothing later."""
    memory: int = 32
    """The size of the LSTM's state."""


def main(settings: Settings) -> None:
    full = settings.feedback == "full"

    def new_model(env: VecEnv, seed: int) -> RecurrentPPO:
        return RecurrentPPO(
            "MlpLstmPolicy",
            env,
            n_steps=settings.rollout,
            batch_size=settings.envs * settings.rollout // settings.minibatches,
            n_epochs=settings.epochs,
            learning_rate=LinearSchedule(settings.learning_rate, 0.0, 1.0),
            gamma=0.0 if full else settings.gamma,
            policy_kwargs={"lstm_hidden_size": settings.memory, "net_arch": [32], "log_std_init": -2},
            seed=seed,
            device="cpu",
        )

    train(
        RecurrentPPO,
        new_model,
        settings,
        steps=settings.steps,
        envs=settings.envs,
        scales_rewards=True,
        horizon=staggered(settings.horizon, settings.envs),
        observation="raw",
    )


if __name__ == "__main__":
    run(main, Settings, __doc__)
