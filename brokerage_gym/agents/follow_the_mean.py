"""Algorithm 1, Follow the Mean (FTM)."""

from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined


@inlined
def follow_the_mean(total: Floats, turn: Turn) -> float:
    if turn.played == 0:
        total[0] = 0.0
        return 0.5
    total[0] += turn.first + turn.second
    return float(total[0] / (2 * turn.played))


class FollowTheMean(CompiledAgent):
    """Posts 1/2, then the mean of all valuations so far. Regret O(M log T) on a density bounded by M."""

    feedback = "full"
    algorithm = staticmethod(follow_the_mean)
