"""The registered env IDs."""

from dataclasses import dataclass

import gymnasium as gym

from brokerage_gym.game.feedback import FEEDBACK_MODELS


@dataclass(frozen=True)
class EnvId:
    feedback: str
    entry_point: str
    """Of the single env. The vector env's has `Vector` before `Env`."""
    observations: tuple[str, ...] = ()
    """What its argument `observation` can be, the default first. A raw ID has no such argument."""
    summary: str = ""
    """The key of that default in `SUMMARIES`."""
    market: str = "smooth"


ENV_IDS = {
    name.format(feedback): EnvId(feedback, *facts)  # type: ignore[arg-type]
    for name, facts in {
        "BrokerageEnv-{}": ("single:BrokerageEnv",),
        "BrokerageRL-{}-v0": ("training:TrainingEnv", ("summary", "raw"), "guided"),
        "BrokerageRL-{}-v1": ("training:LearningEnv", ("statistics", "raw"), "stationary"),
        "BrokerageDrift-{}-v0": ("training:DriftEnv", ("statistics", "raw"), "drift", "drift"),
        "BrokerageContext-{}-v0": ("training:ContextEnv", ("statistics", "raw"), "context", "context"),
    }.items()
    for feedback in FEEDBACK_MODELS
}


def register_envs() -> None:
    for name, env_id in ENV_IDS.items():
        vector = env_id.entry_point.replace("single:", "vector:").removesuffix("Env") + "VectorEnv"
        gym.register(
            name,
            entry_point=f"brokerage_gym.envs.{env_id.entry_point}",
            vector_entry_point=f"brokerage_gym.envs.{vector}",
            kwargs={"feedback": env_id.feedback, "market": env_id.market},
            # The envs make these checks themselves, and the wrappers would cost a fifth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
