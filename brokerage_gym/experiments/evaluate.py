"""`evaluate`: any agent, over many independent runs."""

from dataclasses import dataclass
from typing import Any, cast

import gymnasium as gym
import numpy as np

from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.policies import Policy, PolicyOptions, seeded_torch
from brokerage_gym.agents.specs import AgentMaker, Player, agent_label, load_players
from brokerage_gym.agents.trained import TrainedPolicy
from brokerage_gym.basics.arrays import Floats, Integers, Keys
from brokerage_gym.basics.checks import MAX_HORIZON, MAX_RUNS, InputError, whole_number
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.envs.games import Games
from brokerage_gym.envs.ids import FEEDBACK_OF_ID, agreed_feedback
from brokerage_gym.envs.rules import REALIZED_REGRET
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.experiments.result import Result
from brokerage_gym.experiments.runners import Progress, play_compiled, play_policy, play_python
from brokerage_gym.markets import Market, MarketLike, Prior, market_label, resolve_market
from brokerage_gym.markets.table import DENSITY_BOUND

_RECORDS_PER_DECADE = 10
_RUNS_PER_BATCH = 1024


def evaluate(
    agent: Any,
    *,
    feedback: str | None = None,
    market: MarketLike = "smooth",
    horizon: int = 1000,
    runs: int = 256,
    seed: int = 0,
    env_id: str | None = None,
    observation: str | None = None,
    deterministic: bool | None = None,
    progress: Progress | None = None,
) -> Result:
    """Play `runs` independent episodes and return their exact regret.

    With one seed, every agent meets the same markets and valuations, and run `i` has the same ones
    however many runs there are. The seed is hashed, so no run replays another seed's run or a training
    episode.

    Args:
        agent: a name such as `"ftm"`, a `bg.Agent`, anything with SB3's `predict`, a function that makes
            one, `"file.py:Class"`, or an SB3 `"model.zip"`. A list of checkpoints makes one result.
        feedback: `"full"` or `"twobit"`. It can be left out if the agent or `env_id` decides it.
        market: a market, a prior, a name, a short spec or a dict.
        env_id: the ID whose observations and action scale a policy expects, if it does not record that.
        observation: `"raw"` for a policy without spaces that was trained on a BrokerageRL ID's raw view.
        deterministic: a policy's mode. By default it is the mode that the policy records, else sampled.
        progress: is called with the number of rounds played since its last call.
    """
    horizon, runs = whole_number("horizon", horizon, 1, MAX_HORIZON), whole_number("runs", runs, 1, MAX_RUNS)
    source, seed = resolve_market(market), whole_number("seed", seed, 0)
    options = PolicyOptions(env_id, observation, deterministic)
    feedback = agreed_feedback(feedback, FEEDBACK_OF_ID.get(env_id or ""), str(env_id))
    players, label = load_players(agent, feedback, options), agent_label(agent)
    for player in players:
        feedback = agreed_feedback(feedback, player.feedback, label)
    if feedback is None:
        raise InputError(f"{label} can play either game: give feedback='full' or feedback='twobit'")
    if len(set(map(_kind, players))) > 1:
        raise InputError(
            f"a list makes one result from checkpoints of one agent, but {label} are different agents. "
            "Evaluate each by itself"
        )
    if len({tuple(_conditions(player).items()) for player in players}) > 1:
        raise InputError("the checkpoints of one result must share their env ID, observation, mode and needs")

    trial = _Trial(feedback, source, recorded_rounds(horizon), runs, seed, progress or (lambda rounds: None))
    curves, realized, bounds, clipped = (
        np.array(part) for part in zip(*map(trial.play, players), strict=True)
    )
    return Result(
        agent=label,
        feedback=feedback,
        market=market_label(market),
        horizon=horizon,
        seed=seed,
        rounds=trial.rounds,
        curves=curves.mean(axis=0),
        realized_regret=realized.mean(axis=0),
        density_bounds=bounds[0],
        clipped=float(clipped.mean()) / horizon,
        checkpoint_curves=curves.mean(axis=1) if len(players) > 1 else None,
        **_conditions(players[0]),
    )


def recorded_rounds(horizon: int) -> Integers:
    rounds = np.rint(10 ** np.arange(0, np.log10(horizon), 1 / _RECORDS_PER_DECADE))
    return np.unique(np.append(rounds, horizon).astype(np.int64))


def _kind(player: Player) -> str:
    if isinstance(player, Policy) or isinstance(player.example, TrainedPolicy):
        return "trained"
    return type(player.example).__name__


def _conditions(player: Player) -> dict[str, Any]:
    """What a reader must know about how the player played."""
    subject = player if isinstance(player, Policy) else player.example
    conditions: dict[str, Any] = {"needs": tuple(getattr(subject, "needs", ()))}
    if hasattr(subject, "deterministic") and hasattr(subject, "env_id"):
        conditions |= {
            "mode": "deterministic" if subject.deterministic else "sampled",
            "env_id": subject.env_id,
            "observation": getattr(subject, "observation", "summary"),
        }
    return conditions


@dataclass(frozen=True)
class _Trial:
    """The runs that every agent meets."""

    feedback: str
    source: Market | Prior
    rounds: Integers
    runs: int
    seed: int
    progress: Progress

    def play(self, player: Player) -> tuple[Floats, Floats, Floats, Floats]:
        """For each run: the regret curve, the realised regret, M and the number of clipped prices."""
        curves, (realized, bounds, clipped) = (
            np.empty((self.runs, len(self.rounds))),
            np.empty((3, self.runs)),
        )
        for first in range(0, self.runs, _RUNS_PER_BATCH):
            batch = slice(first, first + _RUNS_PER_BATCH)
            seed = derive_seed(self.seed, "evaluation") + first
            noise = np.arange(len(curves[batch]), dtype=np.uint64) + np.uint64(
                derive_seed(self.seed, "agent") + first
            )
            if isinstance(player, Policy):
                games = self._play_policy(player, seed, noise, curves[batch])
            else:
                games = self._play_agent(player, seed, noise, curves[batch])
            realized[batch], clipped[batch] = games.ledgers[:, REALIZED_REGRET], games.records["clipped"]
            bounds[batch] = games.bank.tables[games.bank.offsets + DENSITY_BOUND]
        return curves, realized, bounds, clipped

    def _play_agent(self, maker: AgentMaker, seed: int, noise: Keys, curves: Floats) -> Games:
        games = Games(len(curves), self.feedback, self.source, int(self.rounds[-1]))
        games.keep_ledgers()
        games.seed(games.every_slot, seed)
        games.begin(games.every_slot)
        if isinstance(maker.example, CompiledAgent) and maker.example.runs_compiled:
            play_compiled(cast(CompiledAgent, maker()), games, noise, self.rounds, curves, self.progress)
        else:
            play_python(maker, games, noise, self.rounds, curves, self.progress)
        return games

    def _play_policy(self, policy: Policy, seed: int, noise: Keys, curves: Floats) -> Games:
        settings = {"market": self.source, "horizon": int(self.rounds[-1]), **policy.env_kwargs}
        envs = cast(BrokerageVectorEnv, gym.make_vec(policy.env_id, len(curves), **settings))
        envs.games.keep_ledgers()
        with seeded_torch(int(noise[0])):
            play_policy(policy.predict, envs, envs.reset(seed=seed)[0], self.rounds, curves, self.progress)
        return envs.games
