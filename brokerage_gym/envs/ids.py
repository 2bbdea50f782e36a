"""The registered env IDs."""

from dataclasses import dataclass

import gymnasium as gym

from brokerage_gym.game.feedback import FEEDBACK_MODELS


@dataclass(frozen=True)
class EnvId:
    feedback: str
    single: str
    vector: str
    observations: tuple[str, ...] = ()
    """What its argument `observation` can be, the default first. A raw ID has no such argument."""


ENV_IDS = {
    name.format(feedback): EnvId(feedback, *facts)  # type: ignore[arg-type]
    for name, facts in {
        "BrokerageEnv-{}": ("single:BrokerageEnv", "vector:BrokerageVectorEnv"),
        "BrokerageRL-{}-v0": ("training:TrainingEnv", "training:TrainingVectorEnv", ("summary", "raw")),
        "BrokerageRL-{}-v1": ("training:LearningEnv", "training:LearningVectorEnv", ("statistics", "raw")),
    }.items()
    for feedback in FEEDBACK_MODELS
}


def register_envs() -> None:
    for name, env_id in ENV_IDS.items():
        gym.register(
            name,
            entry_point=f"brokerage_gym.envs.{env_id.single}",
            vector_entry_point=f"brokerage_gym.envs.{env_id.vector}",
            kwargs={"feedback": env_id.feedback},
            # The envs make these checks themselves, and the wrappers would cost a fifth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
