"""The registered env IDs."""

from dataclasses import dataclass

import gymnasium as gym

from brokerage_gym.game.feedback import FEEDBACK_MODELS


@dataclass(frozen=True)
class EnvId:
    feedback: str
    single: str
    vector: str
    """These are entry points in this folder."""
    observations: tuple[str, ...] = ()
    """What its argument `observation` can be, the default first. A raw ID has no such argument."""
    summary: str = ""
    """The key of that default in `SUMMARIES`."""
    market: str = "smooth"


def _for_training(stem: str) -> tuple[str, str]:
    return f"training:{stem}Env", f"training:{stem}VectorEnv"


_STATISTICS = ("statistics", "raw")
ENV_IDS = {
    name: facts
    for model in FEEDBACK_MODELS
    for name, facts in {
        f"BrokerageEnv-{model}": EnvId(model, "single:BrokerageEnv", "vector:BrokerageVectorEnv"),
        f"BrokerageRL-{model}-v0": EnvId(model, *_for_training("Training"), ("summary", "raw"), "guided"),
        f"BrokerageRL-{model}-v1": EnvId(model, *_for_training("Learning"), _STATISTICS, "stationary"),
        f"BrokerageDrift-{model}-v0": EnvId(model, *_for_training("Drift"), _STATISTICS, "drift", "drift"),
        f"BrokerageContext-{model}-v0": EnvId(
            model, *_for_training("Context"), _STATISTICS, "context", "context"
        ),
    }.items()
}


def register_envs() -> None:
    for name, env_id in ENV_IDS.items():
        gym.register(
            name,
            entry_point=f"brokerage_gym.envs.{env_id.single}",
            vector_entry_point=f"brokerage_gym.envs.{env_id.vector}",
            kwargs={"feedback": env_id.feedback, "market": env_id.market},
            # The envs make these checks themselves, and the wrappers would cost a fifth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
