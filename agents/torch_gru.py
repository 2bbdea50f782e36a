"""A GRU in plain torch, from training to evaluation, with no RL library. It needs torch.

It reads raw observations and learns by REINFORCE, from the env's reward alone. Each round is credited with
its own reward, so it learns to infer and not to explore. Any object with `predict` can be evaluated this way.

python agents/torch_gru.py --feedback twobit --horizon 1000 --seed 0 --out runs/gru-0.pt
brokerage-gym compare --env-id BrokerageRL-twobit-v1 --observation raw --deterministic \\
    --agents 'agents/torch_gru.py:load(path=runs/gru-*.pt),median'
"""

import argparse
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
import torch
from torch import Tensor

import brokerage_gym as bg

NOISE = 0.04


class GruPolicy(torch.nn.Module):
    """Its state is the GRU's, and its own last action, which it moves by a step of its choice."""

    def __init__(self, width: int = 48) -> None:
        super().__init__()
        self.cell, self.head = torch.nn.GRUCell(6, width), torch.nn.Linear(width, 2)

    def forward(self, observations: Any, state: Tensor | None, starts: Any) -> tuple[Tensor, Tensor]:
        feedback, price, progress = torch.as_tensor(observations).split_with_sizes([2, 1, 1], 1)
        state = torch.zeros(len(price), self.cell.hidden_size + 1) if state is None else state
        hidden, action = (state * torch.as_tensor(~starts)[:, None]).split_with_sizes(
            [self.cell.hidden_size, 1], 1
        )
        seen = torch.cat([2 * feedback - 1, 2 * price - 1, action, 5 * (2 * price - 1 - action)], 1) * (
            progress > 0
        )
        hidden = self.cell(torch.cat([seen, 1 + torch.log(progress + 5e-4) / 3], 1), hidden)
        step, size = self.head(hidden).split_with_sizes([1, 1], 1)
        action = action + step * torch.sigmoid(3 * size - 3)
        return action, torch.cat([hidden, action], 1)

    @torch.no_grad()
    def predict(
        self, observation: Any, state: Any = None, episode_start: Any = None, deterministic: bool = True
    ) -> tuple[Any, Any]:
        starts = np.zeros(len(observation), bool) if episode_start is None else episode_start
        actions, state = self(observation, state, starts)
        return (actions if deterministic else actions + NOISE * torch.randn_like(actions)).numpy(), state


def train(policy: GruPolicy, env_id: str, horizon: int, updates: int, seed: int) -> None:
    # Unequal horizons keep the envs out of step, so each update sees all stages of an episode.
    horizons = np.linspace(0.7 * horizon, 1.3 * horizon, 128).round().astype(int).tolist()
    envs = gym.make_vec(env_id, len(horizons), horizon=horizons, observation="raw", autoreset_mode="SameStep")
    observations, _ = envs.reset(seed=bg.derive_seed(seed))
    state, starts, last_rewards = None, np.ones(envs.num_envs, bool), np.zeros(envs.num_envs)
    optimizer = torch.optim.Adam(policy.parameters(), lr=0.004)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, updates)
    for _ in range(updates):
        loss = torch.zeros(())
        for _ in range(50):
            means, state = policy(observations, state, starts)
            jitter = NOISE * torch.randn_like(means)
            observations, rewards, ended, *_ = envs.step((means + jitter).numpy(force=True))
            # The last round's reward is a close baseline, since the price moves slowly.
            advantages = torch.as_tensor(rewards - last_rewards * ~starts, dtype=torch.float32)
            loss = loss - (advantages[:, None] * jitter * means).mean() / NOISE**2
            starts, last_rewards = ended, rewards
        optimizer.zero_grad()
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(policy.parameters(), 1.0)
        optimizer.step()
        schedule.step()
        state = state.detach() if state is not None else None


def load(path: str) -> GruPolicy:
    policy = GruPolicy()
    policy.load_state_dict(torch.load(path, weights_only=True))
    return policy


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--feedback", default="twobit", choices=["full", "twobit"])
    for name, default in {"--horizon": 1000, "--updates": 7000, "--seed": 0}.items():
        parser.add_argument(name, type=int, default=default)
    parser.add_argument("--out", type=Path, help="a file for the weights")
    settings = parser.parse_args()
    torch.manual_seed(settings.seed)
    torch.set_num_threads(1)
    gru, env_id = GruPolicy(), f"BrokerageRL-{settings.feedback}-v1"
    print("untrained:", bg.evaluate(gru, env_id=env_id, observation="raw", horizon=settings.horizon))
    train(gru, env_id, settings.horizon, settings.updates, settings.seed)
    if settings.out:
        settings.out.parent.mkdir(parents=True, exist_ok=True)
        torch.save(gru.state_dict(), settings.out)
    print("trained:", bg.evaluate(gru, env_id=env_id, observation="raw", horizon=settings.horizon))
    print(bg.evaluate("ftm" if settings.feedback == "full" else "median", horizon=settings.horizon))
