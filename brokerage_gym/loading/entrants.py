"""`Entrant`: an agent that has been loaded, once, from an object, a name or a file."""

import contextlib
import glob
import itertools
import os
import reprlib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, cast

from brokerage_gym.agents.base import Agent, check_agent
from brokerage_gym.agents.catalogue import BUILT_IN, make_agent
from brokerage_gym.agents.episode import fresh_copy
from brokerage_gym.agents.learned import LEARNED_FORMAT, LearnedPolicy
from brokerage_gym.agents.parts.network import open_policy
from brokerage_gym.agents.trained import GUIDED_FORMAT, TrainedPolicy
from brokerage_gym.basics.checks import InputError, call_checked, one_of
from brokerage_gym.game.feedback import FEEDBACK_MODELS, agreed_feedback
from brokerage_gym.loading.imports import OwnImports
from brokerage_gym.loading.policies import Options, Policy, as_policy
from brokerage_gym.loading.sb3_models import is_sb3, load_model, sb3_policy
from brokerage_gym.loading.sb3_player import Sb3Player
from brokerage_gym.loading.specs import Unquoted, agent_label, is_built_in, parse_spec

_POLICY_FORMATS = {GUIDED_FORMAT: TrainedPolicy, LEARNED_FORMAT: LearnedPolicy}
_MODEL_ARGUMENTS = ("env_id", "deterministic", "vecnormalize", "wrappers")


@dataclass(frozen=True)
class Player:
    """One agent or checkpoint."""

    example: Agent | Policy
    factory: Callable[[], Agent] | None = None
    imports: OwnImports | None = None

    def new_agent(self) -> Agent:
        made = self.factory() if self.factory else cast(Agent, self.example)
        return fresh_copy(made) if made is self.example else made

    @property
    def is_kernel(self) -> bool:
        """Whether none of the user's code runs while it plays."""
        return self.factory is None and getattr(self.example, "runs_compiled", False)

    def in_mode(self, deterministic: bool) -> "Player":
        """Unless it has one."""
        if isinstance(self.example, Policy) and self.example.deterministic is None:
            return replace(self, example=replace(self.example, deterministic=deterministic))
        return self

    def at_home(self) -> contextlib.AbstractContextManager[None]:
        return self.imports.active() if self.imports else contextlib.nullcontext()

    @property
    def conditions(self) -> dict[str, Any]:
        """What a reader of a result must know about how it played."""
        agent: Any = self.example
        conditions = {"needs": tuple(getattr(agent, "needs", ()))}
        if isinstance(agent, Policy | TrainedPolicy):
            mode = "deterministic" if agent.deterministic else "sampled"
            return {**conditions, "mode": mode, "env_id": agent.env_id, "observation": agent.observation}
        return conditions


@dataclass(frozen=True, eq=False)
class Entrant:
    label: str
    feedback: str
    players: tuple[Player, ...]
    """Several checkpoints make one row."""
    built_in: bool
    stamp: str
    """Entrants with different stamps are different. Only for a built-in one does the reverse hold too."""

    @property
    def is_policy(self) -> bool:
        return isinstance(self.players[0].example, Policy)

    @property
    def can_change(self) -> bool:
        """Whether code of the user's runs as it plays, and so could read a file that is being edited."""
        models = [getattr(player.example, "model", None) for player in self.players if not player.is_kernel]
        return not all(isinstance(model, Sb3Player) for model in models)

    @property
    def algorithm(self) -> str:
        """The name of the built-in agent that this is, however it was given."""
        agents: list[Any] = [player.example for player in self.players]
        is_ours = all(type(agent).__module__.startswith("brokerage_gym.agents.") for agent in agents)
        return str(agents[0].built_in_name) if is_ours and len(agents) == 1 else ""


def load_entrants(spec: Any, options: Options, label: str | None = None) -> list[Entrant]:
    """`spec` under the options' feedback model, or else under each one that it can play.

    A policy that has no mode is entered twice: deterministic, and then sampled.
    """
    label, feedback = agent_label(spec) if label is None else label, options.feedback
    if feedback is None and is_built_in(spec):
        models = [model for model, agents in BUILT_IN.items() if parse_spec(spec)[0] in agents]
        return [load_entrants(spec, replace(options, feedback=model), label)[0] for model in models]
    players = tuple(_players(spec, options))
    for player in players:
        feedback = agreed_feedback(feedback, player.example.feedback, label)
    if len({type(player.example).__name__ for player in players if "mode" not in player.conditions}) > 1:
        raise InputError(
            f"a list makes one result from checkpoints of one agent, but {agent_label(spec)} are different "
            "agents. Evaluate each by itself"
        )
    rows = {label: tuple(player.in_mode(True) for player in players)}
    if all(player.in_mode(True) is not player for player in players):
        rows[f"{label} (sampled)"] = tuple(player.in_mode(False) for player in players)
    if any(player.conditions != rows[label][0].conditions for player in rows[label]):
        raise InputError("the checkpoints of one result must share their env ID, observation, mode and needs")
    digests = " ".join(player.imports.digest() for player in players if player.imports)
    stamp = f"{spec} {players[0].conditions}" if is_built_in(spec) else digests
    models = [feedback] if feedback else list(FEEDBACK_MODELS)
    return [
        Entrant(name, model, row, is_built_in(spec), stamp) for model in models for name, row in rows.items()
    ]


def _players(spec: Any, options: Options) -> list[Player]:
    """One, or one for each checkpoint if `spec` is a list or a pattern such as `runs/*/model.zip`."""
    if isinstance(spec, list | tuple):
        if not spec:
            raise InputError("the list of checkpoints is empty")
        return [player for part in spec for player in _players(part, options)]
    if not isinstance(spec, str | os.PathLike):
        return [_from_object(spec, options)]
    target, kwargs = parse_spec(os.fspath(spec))
    file, _, name = target.rpartition(":")
    if file.endswith(".py"):
        choices = [
            _matching(str(value)) if isinstance(value, Unquoted) else [value] for value in kwargs.values()
        ]
        calls = [dict(zip(kwargs, values, strict=True)) for values in itertools.product(*choices)]
        return [
            _from_agent_file(Path(path), name, call, options) for path in _matching(file) for call in calls
        ]
    if target.endswith(".py"):
        raise InputError(f"name the agent in the file, as in {target}:MyAgent")
    if target.lower().endswith(".zip"):
        own = replace(options, **{one_of("argument", key, _MODEL_ARGUMENTS): kwargs[key] for key in kwargs})
        return [Player(sb3_policy(load_model(path), own, path)) for path in map(Path, _matching(target))]
    options = replace(options, deterministic=kwargs.get("deterministic", options.deterministic))
    if target.endswith(".npz"):
        agents = [call_checked(target, _exported(path), **kwargs) for path in _matching(target)]
        return [_from_object(agent, options) for agent in agents]
    for model in (Path(f"{target}.zip"), Path(target, "model.zip")):
        if not is_built_in(target) and model.is_file():
            raise InputError(f"unknown agent {target!r}. Did you mean {str(model)!r}?")
    return [_from_object(make_agent(target, options.feedback, **kwargs), options)]


def _matching(pattern: str) -> list[str]:
    """The files that a pattern names, or else the text itself."""
    return [pattern] if os.path.exists(pattern) else sorted(glob.glob(pattern)) or [pattern]


def _exported(path: str) -> Callable[..., Agent]:
    with open_policy(path, *_POLICY_FORMATS) as arrays:
        return partial(_POLICY_FORMATS[int(arrays["format"])], path)


def _from_agent_file(path: Path, name: str, kwargs: dict[str, Any], options: Options) -> Player:
    imports = OwnImports(str(path.resolve().parent))
    with imports.active():
        return replace(_from_object(imports.run(path, name), options, kwargs), imports=imports)


def _from_object(spec: Any, options: Options, kwargs: dict[str, Any] | None = None) -> Player:
    # A torch module can be called too, but what it makes is no agent.
    is_made = hasattr(spec, "predict") or hasattr(spec, "forward") or not callable(spec)
    is_factory = isinstance(spec, type) or not is_made
    if kwargs and not is_factory:
        raise InputError(f"{agent_label(spec)} is already made, so it takes no arguments")
    made = call_checked(agent_label(spec), spec, **kwargs or {}) if is_factory else spec
    if not hasattr(made, "predict"):
        raise InputError(
            f"an agent must subclass bg.Agent or have a predict method, unlike {reprlib.repr(made)}"
        )
    if not isinstance(made, Agent):
        return Player(
            sb3_policy(made, options) if is_sb3(made) else as_policy(made, options, type(made).__name__)
        )
    check_agent(made, None)
    if type(made).predict is not Agent.predict:
        raise InputError(
            f"evaluation calls act() and observe(), so it would bypass {type(made).__name__}.predict. "
            "Override those instead, or give predict to a class that is not a bg.Agent"
        )
    if isinstance(made, TrainedPolicy) and options.deterministic is not None:
        made = fresh_copy(made)
        made.deterministic = options.deterministic  # type: ignore[attr-defined]
        return Player(made)
    return Player(made, partial(spec, **kwargs or {})) if is_factory else Player(fresh_copy(made))
