"""Playing a policy: all runs side by side, in the env that it was trained on."""

import functools
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.basics.checks import InputError
from brokerage_gym.evaluation.agent_runner import Runs
from brokerage_gym.game.feedback import OBSERVATION_SIZE
from brokerage_gym.loading.policies import Policy
from brokerage_gym.loading.sb3_player import Sb3Player


def play_policy(policy: Policy, runs: Runs) -> None:
    size, model, games = len(runs.curves), policy.model, runs.games
    horizon, shown = runs.rounds.item(-1), _shown_entries(policy, games.features)
    if policy.wrappers:
        singles = [policy.make_env(market=games.tables.drawn(slot), horizon=horizon) for slot in range(size)]
        recorders = [_Recorder(env, runs, slot, shown) for slot, env in enumerate(singles)]
        envs: Any = gym.vector.SyncVectorEnv([functools.partial(policy.wrap, env) for env in recorders])
        observations, shown = envs.reset(seed=runs.env_seed)[0], None
    else:
        envs = policy.make_env(gym.make_vec, num_envs=size, market=games.tables.drawn(0), horizon=horizon)
        envs.games = games
        observations = envs.observe()
    state, steps, on_bound, marks = None, 0, np.zeros(size), _marks(runs)
    while games.records["played"].min() < horizon:
        starts = np.full(size, steps == 0)
        observations = observations if shown is None else observations[:, :shown].copy()
        answer = model.predict(
            observations, state=state, episode_start=starts, deterministic=policy.deterministic
        )
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError(f"{type(model).__name__}.predict() must return (actions, state)")
        (actions, state), steps = answer, steps + 1
        if isinstance(model, Sb3Player):
            on_bound += model.were_clipped(actions)
        try:
            observations = envs.step(actions)[0]
        except InputError as error:
            raise InputError(f"the policy's step {steps} is not valid: {error}") from None
        if policy.wrappers and isinstance(observations, np.ndarray) and np.isnan(observations).any():
            raise InputError(
                "a wrapper made an observation NaN. It must not use the reward, which is withheld"
            )
        if steps in marks and not policy.wrappers:
            runs.curves[:, marks[steps]] = games.ledgers["cumulative_regret"]
        runs.progress(size)
    games.records["clipped"] = np.maximum(games.records["clipped"], on_bound * horizon / steps)


def _shown_entries(policy: Policy, features: int) -> int | None:
    """A policy that has no room for contexts plays without them."""
    if policy.features in (None, features) or (policy.wrappers and not policy.misfit(features)):
        return None
    if policy.features:
        raise InputError(
            f"the policy observes contexts of d = {policy.features}, but the market has d = {features}. "
            "Give market= one like its training's, or wrappers=[...] if they widened its observations"
        )
    return OBSERVATION_SIZE


def _marks(runs: Runs) -> dict[int, int]:
    return {due: mark for mark, due in enumerate(runs.rounds.tolist())}


class _Recorder(gym.Wrapper[Any, Any, Any, Any]):
    """Lies under the user's wrappers, whose step may be several rounds, and keeps the first episode."""

    def __init__(self, env: Any, runs: Runs, slot: int, shown: int | None) -> None:
        if shown is not None:
            space = gym.spaces.Box(0.0, 1.0, (shown,), env.observation_space.dtype)
            env = gym.wrappers.TransformObservation(env, lambda whole: whole[:shown].copy(), space)
        super().__init__(env)
        self._runs, self._slot, self._marks, self._played = runs, slot, _marks(runs), 0
        env.unwrapped.games.keep_ledgers()

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> Any:
        if self._marks and (seed != self._runs.env_seed + self._slot or options or self._played):
            raise InputError("a wrapper cut an episode short or changed its reset, so the runs would differ")
        return self.env.reset(seed=seed, options=options)

    def step(self, action: Any) -> Any:
        outcome, self._played = self.env.step(action), self._played + 1
        if self._played in self._marks:
            own, runs, slot = self.get_wrapper_attr("games"), self._runs, self._slot
            runs.curves[slot, self._marks.pop(self._played)] = own.ledgers["cumulative_regret"][0]
            runs.games.ledgers[slot] = own.ledgers[0]
            runs.games.records[["played", "clipped"]][slot] = own.records[["played", "clipped"]][0]
        # Evaluation hands agents observations only, and a reward would tell of the market.
        return outcome[0], np.nan, *outcome[2:]
