"""Algorithm 3, Follow the ρ (FTρ)."""

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.parts.samples import Samples, add_sample, best_sample, clear_samples, new_samples
from brokerage_gym.basics.jit import inlined


@inlined
def start(samples: Samples, turn: Turn) -> None:
    clear_samples(samples, turn.horizon)


@inlined
def choose(samples: Samples, turn: Turn) -> float:
    return best_sample(samples) if turn.played else 0.5


@inlined
def learn(samples: Samples, turn: Turn, seen: Seen) -> None:
    add_sample(samples, seen.first)
    add_sample(samples, seen.second)


class FollowTheRho(CompiledAgent):
    """Posts 1/2, then the lowest sample that maximises the empirical ρ. Regret O(√T) on any market."""

    feedback = "full"
    algorithm = Algorithm("ftrho", start, choose, learn)

    def new_state(self, games: int, extent: Extent) -> Samples:
        return new_samples(games, extent.horizon)
