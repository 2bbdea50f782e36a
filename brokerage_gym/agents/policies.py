"""`Policy`: anything with Stable-Baselines3's `predict`, together with the env that it was trained on."""

import contextlib
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from brokerage_gym.basics.arrays import Array
from brokerage_gym.basics.checks import InputError, one_of, optional_flag
from brokerage_gym.envs.ids import FEEDBACK_OF_ID, RAW_IDS
from brokerage_gym.envs.training import OBSERVATIONS, is_unprocessed, spaces_of

RECORD = "brokerage_gym"
"""The attribute of a model, saved with it, in which `save_model` records how it was trained."""


@dataclass(frozen=True)
class Policy:
    model: Any
    env_id: str
    observation: str
    deterministic: bool
    normalizer: Any = None
    """The `VecNormalize` that the model was trained under."""

    @property
    def feedback(self) -> str:
        return FEEDBACK_OF_ID[self.env_id]

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {} if self.env_id in RAW_IDS.values() else {"observation": self.observation}

    def predict(self, observations: Array, state: Any, episode_start: Array) -> tuple[Any, Any]:
        if self.normalizer is not None:
            observations = self.normalizer.normalize_obs(observations)
        answer = self.model.predict(
            observations, state=state, episode_start=episode_start, deterministic=self.deterministic
        )
        if not isinstance(answer, tuple) or len(answer) != 2:
            raise InputError(f"{type(self.model).__name__}.predict() must return (actions, state)")
        return answer


@dataclass(frozen=True)
class PolicyOptions:
    """What the caller says about a policy. None leaves it to the policy's own record."""

    env_id: str | None = None
    observation: str | None = None
    deterministic: bool | None = None

    def __post_init__(self) -> None:
        if self.env_id is not None:
            one_of("env_id", self.env_id, FEEDBACK_OF_ID)
        if self.observation is not None:
            one_of("observation", self.observation, OBSERVATIONS)
        optional_flag("deterministic", self.deterministic)


def as_policy(model: Any, options: PolicyOptions, find_normalizer: Callable[[], Any] | None = None) -> Policy:
    """Work out what `model` was trained on, from its record, its live env and its spaces. Never guess."""
    name, record = type(model).__name__, _record(model)
    known = record.get("env_id") or _live_env_id(model)
    if known and options.env_id not in (None, known):
        raise InputError(f"{name} was trained on {known}, not {options.env_id}")
    options = replace(options, env_id=options.env_id or known)
    env_id, observation = _fitting_interface(model, options)
    normalizer = _live_normalizer(model) if find_normalizer is None else find_normalizer()
    deterministic = (
        record.get("deterministic", False) if options.deterministic is None else options.deterministic
    )
    return Policy(model, env_id, observation, deterministic, normalizer)


def _record(model: Any) -> dict[str, Any]:
    """A model that has trained since its record was made may have done so on another env."""
    record: dict[str, Any] = getattr(model, RECORD, None) or {}
    is_current = record.get("updates") == getattr(model, "_n_updates", None)
    return record if is_current else {"deterministic": record.get("deterministic", False)}


def _live_normalizer(model: Any) -> Any:
    normalizer = model.get_vec_normalize_env() if hasattr(model, "get_vec_normalize_env") else None
    if normalizer is None and was_normalized(model):
        raise InputError(
            f"{type(model).__name__} was trained under VecNormalize. Pass the path of its file, "
            "or load it with env=VecNormalize.load(...)"
        )
    return normalizer


def was_normalized(model: Any) -> bool:
    """A model file does not say so, but it keeps the last observations that the model saw."""
    if "normalized" in (record := _record(model)):
        return bool(record["normalized"])
    seen, original = getattr(model, "_last_obs", None), getattr(model, "_last_original_obs", None)
    if original is None or np.array_equal(np.asarray(seen), original):
        return False
    # Off-policy algorithms fill in the original even without VecNormalize.
    return not (hasattr(model, "replay_buffer") and is_unprocessed(original if seen is None else seen))


def _live_env_id(model: Any) -> str | None:
    env = model.get_env() if hasattr(model, "get_env") else None
    spec = env.get_attr("spec", [0])[0] if env is not None else None
    return str(spec.id) if spec is not None and spec.id in FEEDBACK_OF_ID else None


def _fitting_interface(model: Any, options: PolicyOptions) -> tuple[str, str]:
    name = type(model).__name__
    spaces = getattr(model, "observation_space", None), getattr(model, "action_space", None)
    interfaces = [
        (env_id, observation)
        for env_id in ([options.env_id] if options.env_id else FEEDBACK_OF_ID)
        for observation in (["raw"] if env_id in RAW_IDS.values() else OBSERVATIONS)
        if options.observation in (None, observation)
    ]
    fitting = [
        interface
        for interface in interfaces
        if all(
            own is None or own == offered for own, offered in zip(spaces, spaces_of(*interface), strict=True)
        )
    ]
    if not fitting:
        wanted = " with ".join(filter(None, [options.env_id, options.observation])) or "any brokerage env"
        raise InputError(f"{name} does not fit {wanted}: it observes {spaces[0]} and acts in {spaces[1]}")
    env_ids = list(dict.fromkeys(env_id for env_id, _ in fitting))
    if len(env_ids) > 1:
        raise InputError(
            f"{name} does not record which env it was trained on. "
            f"Give env_id (--env-id): {' or '.join(env_ids)}"
        )
    return fitting[0]  # For a policy without spaces, that is the ID's default observation.


@contextlib.contextmanager
def seeded_torch(seed: int) -> Iterator[None]:
    """Seed the noise of sampled torch policies, and leave the caller's generator as it was."""
    torch = sys.modules.get("torch")
    if torch is None:
        yield
        return
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        yield
