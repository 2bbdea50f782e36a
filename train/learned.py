"""Train agent `learned` from random weights, by descending an estimate of its regret's gradient.

python train/learned.py --feedback twobit

The estimate uses the markets' truth: see learned_rollout.py. The policy itself sees only feedback.
The run folder gets settings.json, untrained.npz and policy.npz, which `--agents` takes.
"""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from harness import record_settings, run
from learned_network import Network
from learned_rollout import costs_of_a_round, lopsidedness, play

import brokerage_gym as bg
from brokerage_gym.agents import learned
from brokerage_gym.agents.parts.network import name_layers, pack_network, write_policy
from brokerage_gym.basics.checks import one_of, whole_number
from brokerage_gym.basics.files import claiming
from brokerage_gym.evaluation.evaluate import evaluate_baseline
from brokerage_gym.game.games import Games


@dataclass(frozen=True)
class Recipe:
    """What differs between the feedback models. It was tuned on `wide`, `smooth` and random histograms."""

    updates: int
    width: int
    growth: float
    """Between looks. It is coarser than in play, which saves time."""
    smooth_share: float
    """Of the batches. The others are from `wide`."""
    lopsided_odds: float
    """How much likelier a market is to be played if its mean is far from its median."""
    narrow_weight: float
    """An episode counts as its best gain to the power of minus this, so that narrow markets matter too."""


RECIPES = {"twobit": Recipe(12_000, 128, 0.2, 0.2, 5.0, 0.2), "full": Recipe(6000, 64, 0.15, 0.4, 0.0, 0.6)}
_HORIZONS, _CANDIDATES = (70, 11_000), 4
_FORESIGHT = 3.0  # The Jacobian misses that a moved centre moves the later ones.
_SHARES_WEIGHT, _ENTROPY = 0.3, 0.01


@dataclass(kw_only=True)
class Settings:
    feedback: str = "twobit"
    """full or twobit."""
    seed: int = 0
    out: str = ""
    """The run folder. The default is runs/learned-FEEDBACK-SEED."""
    updates: int | None = None
    """The default is 12,000 with two bits and 6,000 with full feedback."""
    episodes: int = 64
    """In each update."""
    learning_rate: float = 0.006
    """Muon's, for the hidden layers. Adam has a quarter of it, for the rest."""
    evaluations: int = 4
    """How often to write policy.npz and print its held-out regret."""


def draw_games(settings: Settings, rng: np.random.Generator) -> tuple[Games, torch.Tensor]:
    """A batch of one horizon, and the weight of each episode."""
    recipe, (shortest, longest) = RECIPES[settings.feedback], _HORIZONS
    horizon = round(shortest * (longest / shortest) ** rng.beta(1.3, 1.15))
    prior = "smooth" if rng.random() < recipe.smooth_share else "wide"
    games = Games(_CANDIDATES * settings.episodes, settings.feedback, prior, horizon)
    games.seed(games.every_slot, int(rng.integers(2**63)))
    games.begin(games.every_slot)
    odds = 1 + recipe.lopsided_odds * np.minimum(4 * lopsidedness(games.records, games.tables.values), 1) ** 2
    chosen = rng.choice(len(odds), settings.episodes, replace=False, p=odds / odds.sum())
    games.records, gains = games.records[chosen], games.tables.summaries(slice(None))["optimal_gain"][chosen]
    return games, torch.tensor(gains[:, None] ** -recipe.narrow_weight, dtype=torch.float32)


def add_gradient(network: Network, settings: Settings, rng: np.random.Generator, entropy: float) -> None:
    games, weights = draw_games(settings, rng)
    packed = pack_network(name_layers(network.arrays()), *network.sizes)
    rollout = play(games, learned.Parameters(packed, network.sees_bits, RECIPES[settings.feedback].growth))
    features = torch.from_numpy(rollout.features).requires_grad_(network.sees_bits)
    moves, logits = network(features)
    loss = torch.tensor(2 * rollout.curvatures * rollout.misses, dtype=torch.float32) * weights * moves
    if network.sees_bits:
        (jacobian,) = torch.autograd.grad(moves.sum(), features, retain_graph=True)
        slopes, alongs = jacobian.numpy().view(learned.FEATURES)[..., 0], rng.random(moves.shape)
        costs = costs_of_a_round(games.records, games.tables.values, rollout, slopes, alongs, _FORESIGHT)
        horizon, looks, log_shares = games.horizons[0], rollout.looks[0], logits.log_softmax(-1)
        rounds = torch.tensor(np.minimum(looks["ends"], horizon) - looks["began"])
        priced = torch.from_numpy(costs) * weights[..., None] + entropy / math.sqrt(horizon) * log_shares
        loss = loss + _SHARES_WEIGHT * rounds * (log_shares.exp() * priced).sum(-1)
    torch.autograd.backward(loss.sum(), inputs=list(network.parameters()))
    # Every horizon gets an equal say.
    torch.nn.utils.clip_grad_norm_(network.parameters(), 1e-3)


def main(settings: Settings) -> None:
    if not hasattr(torch.optim, "Muon"):
        raise bg.InputError(
            "this needs the optimiser Muon, from torch 2.9 on. Run: pip install --upgrade torch"
        )
    recipe = RECIPES[one_of("feedback", settings.feedback, RECIPES)]
    updates = whole_number("updates", recipe.updates if settings.updates is None else settings.updates, 1)
    every = max(updates // whole_number("evaluations", settings.evaluations, 1), 1)
    whole_number("episodes", settings.episodes, 1, 4096)
    torch.set_num_threads(1)
    torch.set_flush_denormal(True)  # Tiny shares would slow every product that they enter.
    torch.manual_seed(bg.derive_seed(settings.seed))
    rng = np.random.default_rng(bg.derive_seed(settings.seed))
    network = Network(settings.feedback == "twobit", recipe.width)
    hidden = [layer.weight for layer in network.linears[:-1]]
    others = [network.linears[-1].weight, *(layer.bias for layer in network.linears)]
    optimizers = [
        torch.optim.Muon(hidden, settings.learning_rate, weight_decay=0.01),
        torch.optim.Adam(others, settings.learning_rate / 4, betas=(0.9, 0.99)),
    ]
    schedules = [
        torch.optim.lr_scheduler.LambdaLR(
            optimizer, lambda done: min((done + 1) / 30, 1, 1.4 * (1 - done / updates))
        )
        for optimizer in optimizers
    ]

    folder = Path(settings.out or f"runs/learned-{settings.feedback}-{settings.seed}")
    facts = {"format": learned.LEARNED_FORMAT, "feedback": settings.feedback}
    with claiming(folder, "settings.json", "run folder"):
        record_settings(folder, settings)
        write_policy(folder / "untrained.npz", network.arrays(), **facts)
        baseline = evaluate_baseline(settings.feedback, seed=bg.derive_seed(0, "validation"))
        for update in range(1, updates + 1):
            network.zero_grad()
            add_gradient(network, settings, rng, _ENTROPY * (1 - update / updates))
            for optimizer, schedule in zip(optimizers, schedules, strict=True):
                optimizer.step()
                schedule.step()
            if update % every == 0 or update == updates:
                write_policy(folder / "policy.npz", network.arrays(), **facts)
                ratio = bg.evaluate(folder / "policy.npz", seed=baseline.seed).ratio_to(baseline)
                print(f"{update:,} updates: {ratio} of {baseline.agent}'s regret on smooth", flush=True)


if __name__ == "__main__":
    run(main, Settings, __doc__, "Start again in another folder")
