"""An agent of your own. Copy this file and change it.

python agents/my_agent.py
brokerage-gym compare --agents 'agents/my_agent.py:ShrunkMean(prior_rounds=2),ftm'
"""

import numpy as np

import brokerage_gym as bg


class ShrunkMean(bg.Agent):
    """The running mean, pulled towards 1/2 as if it had seen `prior_rounds` rounds there."""

    feedback = "full"

    def __init__(self, prior_rounds: float = 0.5) -> None:
        self.prior_rounds = prior_rounds

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        self.price, self.rounds = 0.5, self.prior_rounds

    def act(self) -> float:
        return self.price

    def observe(self, feedback: tuple[float, float]) -> None:
        self.rounds += 1
        self.price += (sum(feedback) / 2 - self.price) / self.rounds


if __name__ == "__main__":
    print(bg.evaluate(ShrunkMean))
    print(bg.evaluate("ftm"))
