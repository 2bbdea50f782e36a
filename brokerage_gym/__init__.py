"""Gymnasium environments, baselines and exact regret for *An Online Learning Theory of Brokerage*.

Importing the package registers the env IDs. Everything else loads at first use.
"""

import importlib
from typing import TYPE_CHECKING, Any

from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.basics.version import __version__
from brokerage_gym.envs.ids import register_envs

if TYPE_CHECKING:
    from brokerage_gym.agents import Agent, make_agent
    from brokerage_gym.evaluation.evaluate import evaluate
    from brokerage_gym.evaluation.result import Result
    from brokerage_gym.experiments.benchmark import benchmark
    from brokerage_gym.markets import TEST_PRIORS, Market, Prior, Schedule, resolve_market
    from brokerage_gym.wrappers import RegretWrapper, VectorRegretWrapper

__all__ = [
    "TEST_PRIORS",
    "Agent",
    "InputError",
    "Market",
    "Prior",
    "RegretWrapper",
    "Result",
    "Schedule",
    "VectorRegretWrapper",
    "__version__",
    "benchmark",
    "derive_seed",
    "evaluate",
    "make_agent",
    "resolve_market",
]

_HOMES = {
    **dict.fromkeys(["Agent", "make_agent"], "agents"),
    **dict.fromkeys(["TEST_PRIORS", "Market", "Prior", "Schedule", "resolve_market"], "markets"),
    **dict.fromkeys(["RegretWrapper", "VectorRegretWrapper"], "wrappers"),
    "Result": "evaluation.result",
    "benchmark": "experiments.benchmark",
    "evaluate": "evaluation.evaluate",
}


def __getattr__(name: str) -> Any:
    if name in ("agents", "markets", "sb3", "wrappers"):
        return importlib.import_module(f"{__name__}.{name}")
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return list(__all__)


register_envs()
