"""The built-in agents by name."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from brokerage_gym.agents.adaptive import Adaptive
from brokerage_gym.agents.base import Agent, check_agent
from brokerage_gym.agents.explore_then_commit import ExploreThenCommit
from brokerage_gym.agents.follow_the_mean import FollowTheMean
from brokerage_gym.agents.follow_the_mean_then_rho import FollowTheMeanThenRho
from brokerage_gym.agents.follow_the_rho import FollowTheRho
from brokerage_gym.agents.trained import TrainedPolicy
from brokerage_gym.agents.yardsticks import ConstantPrice, Oracle, RandomPrice
from brokerage_gym.basics.checks import InputError, one_of
from brokerage_gym.envs.ids import FEEDBACK_MODELS, agreed_feedback

Made = TypeVar("Made")

_YARDSTICKS: dict[str, Callable[..., Agent]] = {
    "oracle": Oracle,
    "constant": ConstantPrice,
    "random": RandomPrice,
}
BUILT_IN: dict[str, dict[str, Callable[..., Agent]]] = {
    "full": {
        "ftm": FollowTheMean,
        "ftrho": FollowTheRho,
        "ftmtrho": FollowTheMeanThenRho,
        "ppo": partial(TrainedPolicy.shipped, "full"),
        **_YARDSTICKS,
    },
    "twobit": {
        "etc": ExploreThenCommit,
        "etc-blind": partial(ExploreThenCommit, blind=True),
        "adaptive": Adaptive,
        "ppo": partial(TrainedPolicy.shipped, "twobit"),
        **_YARDSTICKS,
    },
}
AGENT_NAMES = tuple({**BUILT_IN["full"], **BUILT_IN["twobit"]})


def make_agent(name: str, feedback: str | None = None, **kwargs: Any) -> Agent:
    """A built-in agent, made with `kwargs`. With `feedback`, an agent for the other model is refused."""
    one_of("agent", name, AGENT_NAMES)
    models = [model for model in FEEDBACK_MODELS if name in BUILT_IN[model]]
    if feedback is None and len({BUILT_IN[model][name] for model in models}) > 1:
        raise InputError(
            f"there is one {name} agent for each feedback model: give feedback='full' or 'twobit'"
        )
    model = agreed_feedback(feedback, models[0] if len(models) == 1 else None, name) or models[0]
    agent = call_with(BUILT_IN[model][name], name, kwargs)
    check_agent(agent, feedback)
    return agent


def call_with(factory: Callable[..., Made], name: str, kwargs: dict[str, Any]) -> Made:
    """`factory(**kwargs)`, with a clear error if the arguments do not fit."""
    signature = inspect.signature(factory)
    try:
        signature.bind(**kwargs)
    except TypeError as error:
        raise InputError(f"{name} takes ({', '.join(signature.parameters)}): {error}") from None
    return factory(**kwargs)
