"""Algorithm 4, Follow the Mean then ρ (FTMTρ)."""

from brokerage_gym.agents import empirical
from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.agents.follow_the_mean import follow_the_mean
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined

_SWITCHED, _TOTAL, _SAMPLES = range(3)


@inlined
def follow_the_mean_then_rho(memory: Floats, turn: Turn) -> float:
    samples = memory[_SAMPLES:]
    if turn.played == 0:
        memory[_SWITCHED] = False
        empirical.clear(samples, turn.horizon)
    else:
        # Only a repeat of an earlier round's valuation counts, not a tie within this round.
        first_repeats = empirical.add(samples, turn.first) > 1
        second_repeats = empirical.add(samples, turn.second) > 1 + (turn.first == turn.second)
        if first_repeats or second_repeats:
            memory[_SWITCHED] = True
    return empirical.best_price(samples) if memory[_SWITCHED] else follow_the_mean(memory[_TOTAL:], turn)


class FollowTheMeanThenRho(CompiledAgent):
    """FTM until a valuation repeats, which shows an atom, then FTρ. It has the guarantees of both."""

    feedback = "full"
    algorithm = staticmethod(follow_the_mean_then_rho)

    def memory_size(self, horizon: int) -> int:
        return _SAMPLES + empirical.memory_size(horizon)
