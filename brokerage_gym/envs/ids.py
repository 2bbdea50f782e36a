"""The registered env IDs."""

import gymnasium as gym

from brokerage_gym.basics.checks import InputError, one_of

FEEDBACK_MODELS = ("full", "twobit")
RAW_IDS = {feedback: f"BrokerageEnv-{feedback}" for feedback in FEEDBACK_MODELS}
TRAINING_IDS = {feedback: f"BrokerageRL-{feedback}-v0" for feedback in FEEDBACK_MODELS}
FEEDBACK_OF_ID = {env_id: feedback for ids in (RAW_IDS, TRAINING_IDS) for feedback, env_id in ids.items()}


def agreed_feedback(given: str | None, needed: str | None, who: str) -> str | None:
    """The feedback model of a game that gives `given`, for someone who needs `needed`. None is either."""
    if given is not None and needed not in (None, one_of("feedback", given, FEEDBACK_MODELS)):
        raise InputError(f"{who} needs {needed} feedback, but this game gives {given} feedback")
    return given or needed


def register_envs() -> None:
    for env_id, feedback in FEEDBACK_OF_ID.items():
        if env_id in RAW_IDS.values():
            single, vector = "single:BrokerageEnv", "vector:BrokerageVectorEnv"
        else:
            single, vector = "training:TrainingEnv", "training:TrainingVectorEnv"
        gym.register(
            env_id,
            entry_point=f"brokerage_gym.envs.{single}",
            vector_entry_point=f"brokerage_gym.envs.{vector}",
            kwargs={"feedback": feedback},
            # The envs make these checks themselves, and the wrappers would cost a fifth of a step.
            order_enforce=False,
            disable_env_checker=True,
        )
