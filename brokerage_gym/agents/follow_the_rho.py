"""Algorithm 3, Follow the ρ (FTρ)."""

from brokerage_gym.agents import empirical
from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined


@inlined
def follow_the_rho(samples: Floats, turn: Turn) -> float:
    if turn.played == 0:
        empirical.clear(samples, turn.horizon)
        return 0.5
    empirical.add(samples, turn.first)
    empirical.add(samples, turn.second)
    return empirical.best_price(samples)


class FollowTheRho(CompiledAgent):
    """Posts 1/2, then the lowest sample that maximises the empirical ρ. Regret O(√T) on any market."""

    feedback = "full"
    algorithm = staticmethod(follow_the_rho)

    def memory_size(self, horizon: int) -> int:
        return empirical.memory_size(horizon)
