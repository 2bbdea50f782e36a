"""The feedback models, and the layout of the raw observation that shows their feedback."""

from dataclasses import dataclass

from brokerage_gym.basics.arrays import record
from brokerage_gym.basics.checks import InputError, one_of

VALUATIONS, ACCEPTANCES = range(2)
"""What can be revealed of a trader: V, or the bit 1{price ≤ V}."""


@dataclass(frozen=True)
class FeedbackModel:
    title: str
    reveals: int

    @property
    def shows_bits(self) -> bool:
        return self.reveals == ACCEPTANCES


FEEDBACK_MODELS = {
    "full": FeedbackModel("Full feedback", VALUATIONS),
    "twobit": FeedbackModel("Two-bit feedback", ACCEPTANCES),
}
DEFAULT_HORIZON = 1000

OBSERVATION = record(first=float, second=float, price=float, progress=float)
"""The last round's feedback and price, and the rounds played / the horizon. Envs show it as a flat array,
followed by the context of the round about to be played."""
OBSERVATION_SIZE, PROGRESS = OBSERVATION.itemsize // 8, list(OBSERVATION.names or ()).index("progress")


def agreed_feedback(given: str | None, needed: str | None, who: str) -> str | None:
    """The feedback model of a game that gives `given`, for someone who needs `needed`. None is either."""
    if given is not None and needed not in (None, one_of("feedback", given, FEEDBACK_MODELS)):
        raise InputError(f"{who} needs {needed} feedback, but this game gives {given} feedback")
    return given or needed
