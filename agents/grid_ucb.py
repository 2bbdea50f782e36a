"""UCB1 on a grid of prices: the generic bandit approach, which ignores the game's structure.

It needs its realised gain, which a two-bit broker does not see. So it declares that, and tables say so.

python agents/grid_ucb.py
brokerage-gym compare --feedback twobit --agents 'agents/grid_ucb.py:GridUCB(prices=15),etc'
"""

import math

import numpy as np

import brokerage_gym as bg


class GridUCB(bg.Agent):
    needs = ("gain",)

    def __init__(self, prices: int | None = None, optimism: float = 0.2) -> None:
        self.prices, self.optimism = prices, optimism

    def reset(self, horizon: int, rng: np.random.Generator) -> None:
        arms = self.prices or math.ceil(horizon ** (1 / 3))
        self.grid = (np.arange(arms) + 0.5) / arms
        self.pulls, self.gains, self.round = np.zeros(arms), np.zeros(arms), 0

    def act(self) -> float:
        if self.round < len(self.grid):
            self.arm = self.round
        else:
            bonus = self.optimism * np.sqrt(2 * math.log(self.round) / self.pulls)
            self.arm = int((self.gains / self.pulls + bonus).argmax())
        return float(self.grid[self.arm])

    def observe(self, feedback: tuple[float, float], gain: float) -> None:
        self.round += 1
        self.pulls[self.arm] += 1
        self.gains[self.arm] += gain


if __name__ == "__main__":
    print(bg.evaluate(GridUCB, feedback="twobit", runs=64))
    print(bg.evaluate("etc", runs=64))
