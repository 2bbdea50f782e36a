"""The paper's four algorithms in a plain Gymnasium loop, on one market.

python agents/paper_baselines.py
"""

import gymnasium as gym

import brokerage_gym as bg
from brokerage_gym.agents import ExploreThenCommit, FollowTheMean, FollowTheMeanThenRho, FollowTheRho


def play(agent: bg.Agent) -> float:
    env = bg.RegretWrapper(
        gym.make(f"BrokerageEnv-{agent.feedback}", market=bg.Market.beta(2, 5), horizon=1000)
    )
    observation, info = env.reset(seed=0)
    state, terminated = None, False
    while not terminated:
        action, state = agent.predict(observation, state)
        observation, _reward, terminated, _truncated, info = env.step(action)
    return float(info["cumulative_regret"])


if __name__ == "__main__":
    for agent in (FollowTheMean(), FollowTheRho(), FollowTheMeanThenRho(), ExploreThenCommit(exploration=50)):
        print(f"{type(agent).__name__:22} regret {play(agent):.3f}")
