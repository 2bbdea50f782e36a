"""`adaptive`. The algorithm is in `inference.probing`, because the RL summary uses it too."""

from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats
from brokerage_gym.basics.jit import inlined
from brokerage_gym.inference import probing


@inlined
def probe_and_post(memory: Floats, turn: Turn) -> float:
    return probing.next_price(memory, turn.played, turn.horizon, turn.first + turn.second, turn.price)


class Adaptive(CompiledAgent):
    """Keeps learning the acceptance curve, and probes each price as often as that is worth."""

    feedback = "twobit"
    learns_from_any_price = True
    algorithm = staticmethod(probe_and_post)

    def memory_size(self, horizon: int) -> int:
        return probing.memory_size(horizon)
