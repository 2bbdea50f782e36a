"""`Policy`: anything with Stable-Baselines3's `predict`, together with the env that it was trained on."""

import inspect
import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.basics.checks import MAX_FEATURES, InputError, one_of, optional_flag
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.game.feedback import FEEDBACK_MODELS, OBSERVATION_SIZE, agreed_feedback
from brokerage_gym.markets import Market, Schedule

Wrappers = Sequence[Callable[[Any], Any]]


@dataclass
class Options:
    """What the caller says about how to play. None leaves it to the agent's own record."""

    feedback: str | None = None
    env_id: str | None = None
    observation: str | None = None
    deterministic: bool | None = None
    wrappers: Wrappers | None = None
    vecnormalize: Any = None

    def __post_init__(self) -> None:
        known = {
            "feedback": FEEDBACK_MODELS,
            "env_id": ENV_IDS,
            "observation": ("statistics", "summary", "raw"),
        }
        for name, choices in known.items():
            if getattr(self, name) is not None:
                one_of(name, getattr(self, name), choices)  # type: ignore[arg-type]
        if self.env_id is not None:
            self.feedback = agreed_feedback(self.feedback, ENV_IDS[self.env_id].feedback, self.env_id)
        if not isinstance(self.vecnormalize, str | os.PathLike | None):
            raise InputError(f"vecnormalize must be a path or 'none', not {self.vecnormalize!r}")
        optional_flag("deterministic", self.deterministic)
        if not isinstance(self.wrappers, list | tuple | None) or not all(map(callable, self.wrappers or ())):
            raise InputError(f"wrappers must be a list of functions that wrap an env, not {self.wrappers!r}")


@dataclass(frozen=True)
class Policy:
    model: Any
    env_id: str
    observation: str
    deterministic: bool | None
    """None until it is entered, if neither the user nor the model's file gives a mode."""
    wrappers: Wrappers = ()
    features: int | None = None
    """How many entries of a raw context its observation space has room for, if it has one that says."""

    @property
    def feedback(self) -> str:
        return ENV_IDS[self.env_id].feedback

    def make_env(self, make: Callable[..., Any] = gym.make, **settings: Any) -> Any:
        settings |= {"observation": self.observation} if ENV_IDS[self.env_id].observations else {}
        # Given the ID, Gymnasium would advise the user to upgrade a v0 env that they did not ask for.
        return make(gym.spec(self.env_id), **settings)

    def wrap(self, env: Any) -> Any:
        for wrapper in self.wrappers:
            env = wrapper(env)
            if isinstance(env, gym.wrappers.NormalizeObservation) and env.update_running_mean:
                raise InputError(
                    "NormalizeObservation needs training's obs_rms, and update_running_mean = False"
                )
        return env

    def misfit(self, features: int) -> str:
        """Why the model's spaces, if it has any, are not those of its env with contexts of this length."""
        own = [getattr(self.model, name, None) for name in ("observation_space", "action_space")]
        market = Schedule.path([0.5], Market.uniform(), np.zeros((1, features)))
        try:
            env = self.wrap(self.make_env(horizon=1, market=market))
        except Exception as error:  # A wrapper may suit only some of the envs.
            return f"a wrapper failed with {type(error).__name__}: {error}"
        fits = own[0] in (None, env.observation_space) and own[1] in (None, env.action_space)
        wrapped = f", but its wrappers make {env.observation_space} and {env.action_space}" * bool(
            self.wrappers
        )
        return "" if fits else f"it observes {own[0]} and acts in {own[1]}{wrapped}"


def _context_lengths(space: Any) -> list[int]:
    """Each d for which the space could hold one raw observation, or a stack of them."""
    size = math.prod(getattr(space, "shape", None) or ())
    return [0, *(d for d in range(1, min(size, MAX_FEATURES + 1)) if size % (OBSERVATION_SIZE + d) == 0)]


def as_policy(model: Any, options: Options, name: str) -> Policy:
    """`model` on the one env that fits `options` and its spaces, if it has any. It is never a guess."""
    space = getattr(model, "observation_space", None)
    try:
        inspect.signature(model.predict).bind(None, state=None, episode_start=None, deterministic=True)
    except TypeError:
        raise InputError(
            f"{name}.predict must take (observation, state, episode_start, deterministic)"
        ) from None
    mode, wrappers, causes = options.deterministic, options.wrappers or (), []
    for features in _context_lengths(space):
        candidates = [
            Policy(
                model,
                env_id,
                observation,
                mode,
                wrappers,
                features if observation == "raw" and space is not None else None,
            )
            for env_id in ([options.env_id] if options.env_id else ENV_IDS)
            for observation in ENV_IDS[env_id].observations or ["raw"]
            if options.observation in (None, observation)
        ]
        causes += (own := [policy.misfit(features) for policy in candidates])
        if fitting := [policy for policy, cause in zip(candidates, own, strict=True) if not cause]:
            break
    else:
        cause = min(causes, key=lambda cause: "failed" not in cause, default="it has no such observation")
        hint = ". If it needs wrappers, give wrappers=[...]" * (not wrappers)
        wanted = " with ".join(filter(None, [options.env_id, options.observation])) or "any brokerage env"
        raise InputError(f"{name} does not fit {wanted}: {cause}{hint}")
    if " or " in (choices := " or ".join(dict.fromkeys(policy.env_id for policy in fitting))):
        raise InputError(
            f"{name} does not record which env it was trained on. Give env_id (--env-id): {choices}"
        )
    return fitting[0]  # For a policy without spaces, that is the ID's default observation.
