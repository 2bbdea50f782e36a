"""`evaluate`: any agent, over many independent runs."""

import os
from typing import Any

from brokerage_gym.agents.lineups import lineup_for
from brokerage_gym.basics.checks import InputError
from brokerage_gym.evaluation.agent_runner import Progress
from brokerage_gym.evaluation.result import Result
from brokerage_gym.evaluation.trial import Trial
from brokerage_gym.game.feedback import DEFAULT_HORIZON
from brokerage_gym.loading.entrants import load_entrants
from brokerage_gym.loading.policies import Options, Wrappers
from brokerage_gym.markets import MarketLike, resolve_market


def evaluate(
    agent: Any,
    *,
    feedback: str | None = None,
    market: MarketLike = "smooth",
    horizon: int = DEFAULT_HORIZON,
    runs: int = 256,
    seed: int = 0,
    env_id: str | None = None,
    observation: str | None = None,
    deterministic: bool | None = None,
    wrappers: Wrappers | None = None,
    vecnormalize: str | os.PathLike[str] | None = None,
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
        market: a market, a schedule, a prior, a name, a short spec or a dict.
        env_id: the ID whose observations and action scale a policy expects, if it does not record that.
        observation: `"raw"` for a policy without spaces that was trained on a BrokerageRL ID's raw view.
        deterministic: a policy's mode. By default it is the mode that the policy records, else True.
        wrappers: play a policy through these single-env wrappers, innermost first, as in `gym.make_vec`.
        vecnormalize: the file of an SB3 model's statistics, or `"none"`, if the model does not say.
        progress: is called with the number of rounds played since its last call.
    """
    trial = Trial.of(market, horizon, runs, seed)
    options = Options(feedback, env_id, observation, deterministic, wrappers, vecnormalize)
    entrant, *others = load_entrants(agent, options)
    if any(other.feedback != entrant.feedback for other in others):
        raise InputError(f"{entrant.label} can play either game: give feedback='full' or feedback='twobit'")
    if wrappers and not entrant.is_policy:
        raise InputError(f"wrappers are for policies, but {entrant.label} is handed its feedback directly")
    return trial.play(entrant, progress)


def evaluate_baseline(feedback: str, market: MarketLike = "smooth", **trial: Any) -> Result:
    """The better of the simple rivals for this kind of market. `trial` goes to `evaluate`."""
    names = lineup_for(resolve_market(market)).baselines[feedback]
    results = [evaluate(name, feedback=feedback, market=market, **trial) for name in names]
    return min(results, key=lambda result: result.mean)
