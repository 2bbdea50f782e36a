"""The paper's algorithms, stronger baselines, and the base class for your own."""

from brokerage_gym.agents.adaptive import Adaptive
from brokerage_gym.agents.base import Agent
from brokerage_gym.agents.catalogue import AGENT_NAMES, make_agent
from brokerage_gym.agents.explore_then_commit import ExploreThenCommit
from brokerage_gym.agents.follow_the_mean import FollowTheMean
from brokerage_gym.agents.follow_the_mean_then_rho import FollowTheMeanThenRho
from brokerage_gym.agents.follow_the_rho import FollowTheRho
from brokerage_gym.agents.learned import LearnedPolicy
from brokerage_gym.agents.median import FollowTheMedian
from brokerage_gym.agents.trained import TrainedPolicy
from brokerage_gym.agents.yardsticks import ConstantPrice, Oracle, RandomPrice

__all__ = [
    "AGENT_NAMES",
    "Adaptive",
    "Agent",
    "ConstantPrice",
    "ExploreThenCommit",
    "FollowTheMean",
    "FollowTheMeanThenRho",
    "FollowTheMedian",
    "FollowTheRho",
    "LearnedPolicy",
    "Oracle",
    "RandomPrice",
    "TrainedPolicy",
    "make_agent",
]
