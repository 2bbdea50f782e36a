"""Wrappers that report regret against the ρ(ν) optimum.

They read the game's own ledger, so they stay right whatever other wrappers do to actions and rewards.
"""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from brokerage_gym.basics.arrays import Array, Flags
from brokerage_gym.basics.checks import InputError
from brokerage_gym.envs.single import BrokerageEnv
from brokerage_gym.envs.vector import BrokerageVectorEnv
from brokerage_gym.game.rules import LEDGER_KEYS


class RegretWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Puts three floats in `info`, at reset and at every step.

    - `regret`: max ρ − ρ(price) for this round, or the rounds that this step played. It is exact.
    - `cumulative_regret`: its sum over the episode.
    - `realized_regret`: the optimal price's gain on the episode's valuations minus the agent's.
      It is noisy and can be negative.

    They depend on the hidden market, so keep them from the agent.
    """

    def __init__(self, env: gym.Env[Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        game = getattr(env, "unwrapped", env)
        if not isinstance(game, BrokerageEnv):
            hint = ". For a vector env, use VectorRegretWrapper" if isinstance(env, VectorEnv) else ""
            raise InputError(f"RegretWrapper needs a brokerage env, not {env}{hint}")
        gym.Wrapper.__init__(self, env)
        self._games = game.games
        self._games.keep_ledgers()
        self._ledger = self._games.ledgers.view(float)  # It reads twice as fast as the record.
        _, self._total, _ = self._ledger.tolist()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        info.update(zip(LEDGER_KEYS, self._ledger.tolist(), strict=True))
        info["regret"] = self._total = info["cumulative_regret"]
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        info = outcome[4]
        regret, total, realized = self._ledger.tolist()
        # A wrapper inside this one may have played several rounds, or none.
        if total != self._total + regret and total >= self._total:
            regret = total - self._total
        info["regret"], info["cumulative_regret"], info["realized_regret"] = regret, total, realized
        self._total = total
        return outcome

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _ledger=state["_games"].ledgers.view(float))


class VectorRegretWrapper(VectorWrapper, RecordConstructorArgs):
    """`RegretWrapper` for the native vector envs, with an array and a mask for each key.

    Under `SAME_STEP` the last round's figures are in `final_info`. A step that resets an env reports zeros.
    """

    def __init__(self, env: VectorEnv[Any, Any, Any]) -> None:
        RecordConstructorArgs.__init__(self)
        games = getattr(env, "unwrapped", env)
        if not isinstance(games, BrokerageVectorEnv):
            raise InputError(
                f"VectorRegretWrapper needs a native brokerage vector env, not {env}. For a single env use "
                "RegretWrapper, and for sync or async mode make_vec(..., wrappers=[RegretWrapper])"
            )
        VectorWrapper.__init__(self, env)
        self._native = games
        self._everyone = np.ones(env.num_envs, np.bool_)
        games.games.keep_ledgers()
        self._totals = np.array(games.games.ledgers["cumulative_regret"])

    @property
    def autoreset_mode(self) -> gym.vector.AutoresetMode:
        return self._native.autoreset_mode

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", self._everyone)
        observations, infos = self.env.reset(seed=seed, options=options)
        if not isinstance(infos, dict):
            raise InputError(
                "VectorRegretWrapper writes to a dict of arrays, so put DictInfoToList outside it"
            )
        self._report(infos, self._native.games.ledgers, np.asarray(mask))
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        if "final_info" in infos:
            self._report(infos["final_info"], self._native.final_ledgers, infos["_final_info"])
        self._report(infos, self._native.games.ledgers, self._everyone)
        return observations, rewards, terminated, truncated, infos

    def _report(self, infos: dict[str, Any], ledgers: Array, mask: Flags) -> None:
        for key in LEDGER_KEYS:
            infos[key] = ledgers[key].copy() if mask is self._everyone else np.where(mask, ledgers[key], 0.0)
            infos["_" + key] = mask.copy()
        if self.env is not self._native:  # As in RegretWrapper.step.
            regret, totals, before = infos["regret"], infos["cumulative_regret"], self._totals
            infos["regret"] = np.where(
                mask & (before <= totals) & (totals != before + regret), totals - before, regret
            )
            self._totals = np.where(mask, totals, before)
