"""Which built-in agents belong on which kind of market."""

from dataclasses import dataclass

from brokerage_gym.agents.catalogue import YARDSTICKS
from brokerage_gym.markets import Schedule
from brokerage_gym.markets.specs import Source
from brokerage_gym.markets.tables import example_of

_DRIFTING_MEDIAN = "median(least_step=auto)"


@dataclass(frozen=True)
class Lineup:
    agents: tuple[str, ...]
    """Who plays unless the user says."""
    baselines: dict[str, tuple[str, ...]]
    """For each feedback model. On a market, the baseline is whichever has the least mean regret."""

    def rivals(self, feedback: str) -> tuple[str, ...]:
        """Who stands in every ranking. A two-bit policy that loses to `median` has not learned the mean."""
        return tuple(dict.fromkeys([*self.baselines[feedback], *["median"] * (feedback == "twobit")]))


LINEUPS = {
    "stationary": Lineup(
        (
            "ftm",
            "ftrho",
            "ftmtrho",
            "etc",
            "etc-blind",
            "adaptive",
            "zooming",
            "median",
            "learned",
            "ppo",
            *YARDSTICKS,
        ),
        {"full": ("ftmtrho",), "twobit": ("etc", "etc-blind")},
    ),
    "drifting": Lineup(
        (
            "ftm",
            "discounted",
            "etc-restart",
            "median",
            _DRIFTING_MEDIAN,
            "adaptive",
            "tracking",
            *YARDSTICKS,
        ),
        {"full": ("ftm", "discounted"), "twobit": ("etc-restart", "median", _DRIFTING_MEDIAN)},
    ),
    "contextual": Lineup(
        ("ftm", "ridge", "scouting-ridge", "median", "adaptive", "contextual", *YARDSTICKS),
        {"full": ("ftm", "ridge"), "twobit": ("scouting-ridge", "median")},
    ),
}


def lineup_for(source: Source) -> Lineup:
    """A prior goes by one of its draws."""
    if not isinstance(example := example_of(source), Schedule):
        return LINEUPS["stationary"]
    return LINEUPS["contextual" if example.features else "drifting"]
