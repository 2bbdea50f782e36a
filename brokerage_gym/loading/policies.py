"""`Policy`: anything with Stable-Baselines3's `predict`, together with the env that it was trained on."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from brokerage_gym.basics.checks import InputError, one_of, optional_flag
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.envs.training import OBSERVATIONS
from brokerage_gym.game.feedback import FEEDBACK_MODELS, agreed_feedback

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
        for name, choices in {
            "feedback": FEEDBACK_MODELS,
            "env_id": ENV_IDS,
            "observation": OBSERVATIONS,
        }.items():
            if getattr(self, name) is not None:
                one_of(name, getattr(self, name), choices)  # type: ignore[arg-type]
        if self.env_id is not None:
            self.feedback = agreed_feedback(self.feedback, ENV_IDS[self.env_id].feedback, self.env_id)
        optional_flag("deterministic", self.deterministic)
        if not isinstance(self.wrappers, list | tuple | None) or not all(map(callable, self.wrappers or ())):
            raise InputError(f"wrappers must be a list of functions that wrap an env, not {self.wrappers!r}")


@dataclass(frozen=True)
class Policy:
    model: Any
    env_id: str
    observation: str
    deterministic: bool
    wrappers: Wrappers = ()

    @property
    def feedback(self) -> str:
        return ENV_IDS[self.env_id].feedback

    @property
    def env_kwargs(self) -> dict[str, Any]:
        return {"observation": self.observation} if ENV_IDS[self.env_id].observations else {}

    def wrap(self, env: Any) -> Any:
        return functools.reduce(lambda inner, wrapper: wrapper(inner), self.wrappers, env)


def as_policy(model: Any, options: Options) -> Policy:
    """`model` on the one env that fits `options` and its spaces, if it has any. It is never a guess."""
    name, own = (
        type(model).__name__,
        [getattr(model, f"{kind}_space", None) for kind in ("observation", "action")],
    )
    fitting, cause = [], f"it observes {own[0]} and acts in {own[1]}"
    for env_id in [options.env_id] if options.env_id else ENV_IDS:
        for observation in ENV_IDS[env_id].observations or ["raw"]:
            policy = Policy(model, env_id, observation, bool(options.deterministic), options.wrappers or ())
            try:
                env = policy.wrap(gym.make(env_id, horizon=1, **policy.env_kwargs))
            except Exception as error:  # A wrapper may suit only some of the envs.
                cause = f"a wrapper failed with {type(error).__name__}: {error}"
                continue
            fits = own[0] in (None, env.observation_space) and own[1] in (None, env.action_space)
            fitting += [policy] if fits and options.observation in (None, observation) else []
    if not fitting:
        wanted = " with ".join(filter(None, [options.env_id, options.observation])) or "any brokerage env"
        raise InputError(f"{name} does not fit {wanted}: {cause}. If it needs wrappers, give wrappers=[...]")
    if " or " in (choices := " or ".join(dict.fromkeys(policy.env_id for policy in fitting))):
        raise InputError(
            f"{name} does not record which env it was trained on. Give env_id (--env-id): {choices}"
        )
    return fitting[0]  # For a policy without spaces, that is the ID's default observation.
