"""A GRU in plain torch, from training to evaluation, with no RL library. It needs torch.

It reads the raw full-feedback observations and learns by REINFORCE. A price changes nothing later in this
game, so each round is credited with its own reward. Any object with `predict` can be evaluated this way.

python agents/torch_gru.py [UPDATES]
"""

import sys
from typing import Any

import gymnasium as gym
import numpy as np
import torch

import brokerage_gym as bg

ENV_ID, HORIZON = "BrokerageRL-full-v0", 100


class GruPolicy(torch.nn.Module):
    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(4, width), torch.nn.Linear(width, 1)

    def forward(self, observations: Any, hidden: torch.Tensor | None) -> tuple[torch.Tensor, torch.Tensor]:
        # The policy's own last price is left out: it would only feed the training noise back in.
        inputs = (2 * torch.as_tensor(observations) - 1) * torch.tensor([1.0, 1.0, 0.0, 1.0])
        state: torch.Tensor = self.cell(inputs, hidden)
        return self.head(state), state

    @torch.no_grad()
    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        if state is not None and episode_start is not None:
            state = state * torch.as_tensor(~episode_start)[:, None]
        actions, state = self(observation, state)
        return actions.numpy(), state


def train(policy: GruPolicy, updates: int, noise: float = 0.05) -> None:
    envs = gym.make_vec(ENV_ID, num_envs=128, horizon=HORIZON, observation="raw")
    envs.reset(seed=bg.derive_seed(0))
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.02)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
    for _ in range(updates):
        observations, _ = envs.reset()
        hidden, loss = None, torch.zeros(())
        for _ in range(HORIZON):
            means, hidden = policy(observations, hidden)
            actions = (means + noise * torch.randn_like(means)).detach()
            observations, rewards, *_ = envs.step(actions.numpy())
            advantages = torch.as_tensor(rewards - np.mean(rewards), dtype=torch.float32)[:, None]
            loss = loss + (advantages * (actions - means) ** 2).mean() / (2 * noise**2)
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        schedule.step()


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    gru = GruPolicy()
    train(gru, int(sys.argv[1]) if len(sys.argv) > 1 else 400)
    print(bg.evaluate(gru, env_id=ENV_ID, observation="raw", deterministic=True, horizon=HORIZON))
    for name in ("ftm", "constant"):
        print(bg.evaluate(name, feedback="full", horizon=HORIZON))
