"""Wrappers that report regret against the ρ(ν) optimum.

They read the game's own ledger, so they stay right whatever other wrappers do to actions and rewards.
"""

from typing import Any, SupportsFloat

import gymnasium as gym
import numpy as np
from gymnasium.utils import RecordConstructorArgs
from gymnasium.vector import VectorEnv, VectorWrapper

from brokerage_gym.basics.arrays import Array, Flags, Floats
from brokerage_gym.basics.checks import InputError
from brokerage_gym.envs.rules import LEDGER_KEYS
from brokerage_gym.envs.single import BrokerageEnv
from brokerage_gym.envs.vector import BrokerageVectorEnv


class RegretWrapper(gym.Wrapper[Any, Any, Any, Any], RecordConstructorArgs):
    """Puts three floats in `info`, at reset and at every step.

    - `regret`: max ρ − ρ(price) for this round. It is exact and never negative.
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
        self._game = game
        game.games.keep_ledgers()

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        observation, info = self.env.reset(seed=seed, options=options)
        info.update(zip(LEDGER_KEYS, self._game.ledger.tolist(), strict=True))
        return observation, info

    def step(self, action: Any) -> tuple[Any, SupportsFloat, bool, bool, dict[str, Any]]:
        outcome = self.env.step(action)
        info = outcome[4]
        info["regret"], info["cumulative_regret"], info["realized_regret"] = self._game.ledger.tolist()
        return outcome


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

    @property
    def autoreset_mode(self) -> gym.vector.AutoresetMode:
        return self._native.autoreset_mode

    def reset(self, *, seed: Any = None, options: dict[str, Any] | None = None) -> tuple[Any, dict[str, Any]]:
        mask = (options or {}).get("reset_mask", self._everyone)
        observations, infos = self.env.reset(seed=seed, options=options)
        mask = np.asarray(mask)
        _report(infos, np.where(mask[:, None], self._native.games.ledgers, 0.0), mask)
        return observations, infos

    def step(self, actions: Any) -> tuple[Any, Array, Array, Array, dict[str, Any]]:
        observations, rewards, terminated, truncated, infos = self.env.step(actions)
        _report(infos, self._native.games.ledgers, self._everyone)
        if "final_info" in infos:
            ended = infos["_final_info"]
            _report(infos["final_info"], np.where(ended[:, None], self._native.final_ledgers, 0.0), ended)
        return observations, rewards, terminated, truncated, infos


def _report(infos: dict[str, Any], ledgers: Floats, mask: Flags) -> None:
    for entry, key in enumerate(LEDGER_KEYS):
        infos[key], infos["_" + key] = ledgers[:, entry].copy(), mask.copy()
