"""The built-in agents by name."""

from collections.abc import Callable
from functools import partial
from typing import Any

from brokerage_gym.agents.adaptive import Adaptive
from brokerage_gym.agents.base import Agent, check_agent
from brokerage_gym.agents.contextual import Contextual
from brokerage_gym.agents.discounted import DiscountedMean
from brokerage_gym.agents.explore_then_commit import ExploreThenCommit
from brokerage_gym.agents.follow_the_mean import FollowTheMean
from brokerage_gym.agents.follow_the_mean_then_rho import FollowTheMeanThenRho
from brokerage_gym.agents.follow_the_rho import FollowTheRho
from brokerage_gym.agents.learned import LearnedPolicy
from brokerage_gym.agents.median import FollowTheMedian
from brokerage_gym.agents.restarting_etc import RestartingExploreThenCommit
from brokerage_gym.agents.ridge import Ridge
from brokerage_gym.agents.scouting_ridge import ScoutingRidge
from brokerage_gym.agents.tracking import FullTracking, TwoBitTracking
from brokerage_gym.agents.trained import TrainedPolicy
from brokerage_gym.agents.yardsticks import ConstantPrice, Oracle, RandomPrice
from brokerage_gym.agents.zooming import Zooming
from brokerage_gym.basics.checks import InputError, call_checked, one_of
from brokerage_gym.game.feedback import FEEDBACK_MODELS, agreed_feedback

YARDSTICKS: dict[str, Callable[..., Agent]] = {
    "oracle": Oracle,
    "constant": ConstantPrice,
    "random": RandomPrice,
}
BUILT_IN: dict[str, dict[str, Callable[..., Agent]]] = {
    "full": {
        "ftm": FollowTheMean,
        "ftrho": FollowTheRho,
        "ftmtrho": FollowTheMeanThenRho,
        "discounted": DiscountedMean,
        "tracking": FullTracking,
        "ridge": Ridge,
        "learned": partial(LearnedPolicy.shipped, "full"),
        "ppo": partial(TrainedPolicy.shipped, "full"),
        **YARDSTICKS,
    },
    "twobit": {
        "etc": ExploreThenCommit,
        "etc-blind": partial(ExploreThenCommit, blind=True),
        "adaptive": Adaptive,
        "zooming": Zooming,
        "median": FollowTheMedian,
        "etc-restart": RestartingExploreThenCommit,
        "tracking": TwoBitTracking,
        "scouting-ridge": ScoutingRidge,
        "contextual": Contextual,
        "learned": partial(LearnedPolicy.shipped, "twobit"),
        "ppo": partial(TrainedPolicy.shipped, "twobit"),
        **YARDSTICKS,
    },
}
AGENT_NAMES = tuple(
    sorted({**BUILT_IN["full"], **BUILT_IN["twobit"]}, key=["learned", "ppo", *YARDSTICKS].__contains__)
)


def make_agent(name: str, feedback: str | None = None, **kwargs: Any) -> Agent:
    """A built-in agent, made with `kwargs`. With `feedback`, an agent for the other model is refused."""
    one_of("agent", name, AGENT_NAMES)
    models = [model for model in FEEDBACK_MODELS if name in BUILT_IN[model]]
    if feedback is None and len({BUILT_IN[model][name] for model in models}) > 1:
        raise InputError(
            f"there is one {name} agent for each feedback model: give feedback='full' or 'twobit'"
        )
    model = agreed_feedback(feedback, models[0] if len(models) == 1 else None, name) or models[0]
    agent = call_checked(name, BUILT_IN[model][name], **kwargs)
    check_agent(agent, feedback)
    return agent
