"""Markets, schedules, priors over them, and the exact expected gain ρ."""

from brokerage_gym.markets.held_out import TEST_PRIORS
from brokerage_gym.markets.held_out_moving import CONTEXT_PRIORS, DRIFT_PRIORS
from brokerage_gym.markets.market import Market
from brokerage_gym.markets.priors import PRIORS, Prior
from brokerage_gym.markets.schedule import Schedule
from brokerage_gym.markets.specs import MarketLike, market_label, resolve_market

__all__ = [
    "CONTEXT_PRIORS",
    "DRIFT_PRIORS",
    "PRIORS",
    "TEST_PRIORS",
    "Market",
    "MarketLike",
    "Prior",
    "Schedule",
    "market_label",
    "resolve_market",
]
