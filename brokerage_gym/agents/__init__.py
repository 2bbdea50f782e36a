"""The paper's algorithms, stronger baselines, and the base class for your own."""

from brokerage_gym.agents.adaptive import Adaptive
from brokerage_gym.agents.base import Agent
from brokerage_gym.agents.catalogue import AGENT_NAMES, make_agent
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

__all__ = [
    "AGENT_NAMES",
    "Adaptive",
    "Agent",
    "ConstantPrice",
    "Contextual",
    "DiscountedMean",
    "ExploreThenCommit",
    "FollowTheMean",
    "FollowTheMeanThenRho",
    "FollowTheMedian",
    "FollowTheRho",
    "FullTracking",
    "LearnedPolicy",
    "Oracle",
    "RandomPrice",
    "RestartingExploreThenCommit",
    "Ridge",
    "ScoutingRidge",
    "TrainedPolicy",
    "TwoBitTracking",
    "Zooming",
    "make_agent",
]
