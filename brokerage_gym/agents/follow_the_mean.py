"""Algorithm 1, Follow the Mean (FTM)."""

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.basics.arrays import Record, record
from brokerage_gym.basics.jit import inlined


@inlined
def start(state: Record, turn: Turn) -> None:
    state.total = 0.0


@inlined
def choose(state: Record, turn: Turn) -> float:
    return float(state.total / (2 * turn.played)) if turn.played else 0.5


@inlined
def learn(state: Record, turn: Turn, seen: Seen) -> None:
    state.total += seen.first + seen.second


class FollowTheMean(CompiledAgent):
    """Posts 1/2, then the mean of all valuations so far. Regret O(M log T) on a density bounded by M."""

    feedback = "full"
    algorithm = Algorithm("ftm", start, choose, learn)
    state_dtype = record(total=float)
