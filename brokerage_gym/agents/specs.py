"""The ways to say which agent is meant: an object, a factory, a name, `file.py:Class` or `model.zip`."""

import ast
import copy
import glob
import os
import re
import reprlib
import runpy
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from brokerage_gym.agents.base import Agent, check_agent, fresh_copy
from brokerage_gym.agents.catalogue import AGENT_NAMES, BUILT_IN, call_with, make_agent
from brokerage_gym.agents.policies import Policy, PolicyOptions, as_policy
from brokerage_gym.agents.sb3_files import load_policy
from brokerage_gym.agents.trained import TrainedPolicy
from brokerage_gym.basics.checks import InputError, one_of

_CALL = re.compile(r"(?P<target>.+?)\((?P<arguments>[^()]*=.*|)\)")


@dataclass(frozen=True)
class AgentMaker:
    """Gives each run an agent of its own."""

    example: Agent
    factory: Callable[[], Agent] | None = None

    @property
    def feedback(self) -> str | None:
        return self.example.feedback

    def __call__(self) -> Agent:
        made = self.example if self.factory is None else self.factory()
        return fresh_copy(made) if made is self.example else made


Player = AgentMaker | Policy


def load_players(spec: Any, feedback: str | None, options: PolicyOptions) -> list[Player]:
    """One player, or one for each checkpoint if `spec` is a list or a pattern such as `runs/*/model.zip`."""
    if isinstance(spec, list | tuple):
        if not spec:
            raise InputError("the list of checkpoints is empty")
        return [player for part in spec for player in load_players(part, feedback, options)]
    if not isinstance(spec, str | os.PathLike):
        return [_from_object(spec, options)]
    target, kwargs = _parse(os.fspath(spec))
    if target.lower().endswith(".zip"):
        paths = files_of(target) or [Path(target)]
        return [call_with(_model_loader(path, options), str(path), kwargs) for path in paths]
    file, _, name = target.rpartition(":")
    if file.endswith(".py"):
        found = _from_file(Path(file), name)
        if not kwargs and not _is_factory(found):
            return [_from_object(found, options)]
        return [_from_object(lambda: call_with(found, name, kwargs), options)]
    if target.endswith(".py"):
        raise InputError(f"name the agent in the file, as in {target}:MyAgent")
    if target == "ppo" or target.endswith(".npz"):
        kwargs = {"deterministic": options.deterministic, **kwargs}
    if target.endswith(".npz"):
        paths = files_of(target) or [Path(target)]
        return [AgentMaker(call_with(partial(TrainedPolicy, path), target, kwargs)) for path in paths]
    for model in (Path(f"{target}.zip"), Path(target, "model.zip")):
        if target not in AGENT_NAMES and model.is_file():
            raise InputError(f"unknown agent {target!r}. Did you mean {str(model)!r}?")
    return [AgentMaker(make_agent(target, feedback, **kwargs))]


def feedback_models(spec: Any, options: PolicyOptions) -> list[str]:
    """The feedback models under which `spec` can play."""
    if is_built_in(spec):
        models = [model for model, agents in BUILT_IN.items() if _parse(spec)[0] in agents]
        load_players(spec, models[0], options)
        return models
    declared = load_players(spec, None, options)[0].feedback
    return list(BUILT_IN) if declared is None else [declared]


def is_built_in(spec: Any) -> bool:
    """Whether the package alone decides how `spec` plays."""
    call = _CALL.fullmatch(spec.strip()) if isinstance(spec, str) else None
    return isinstance(spec, str) and (call["target"] if call else spec.strip()) in AGENT_NAMES


def files_of(spec: Any) -> list[Path]:
    """The agent file, model files or exported policy that a text spec names."""
    if not isinstance(spec, str | os.PathLike):
        return []
    pattern = re.sub(r"(?<=\.py):\w+$", "", _parse(os.fspath(spec))[0])
    found = [pattern] if Path(pattern).exists() else sorted(glob.glob(pattern))
    return [Path(path) for path in found if Path(path).is_file()]


def agent_label(spec: Any) -> str:
    if isinstance(spec, list | tuple):
        return "+".join(dict.fromkeys(map(agent_label, spec)))
    if isinstance(spec, str | os.PathLike):
        return str(os.fspath(spec))
    return str(getattr(spec, "__name__", type(spec).__name__))


def split_specs(text: str) -> list[str]:
    """Split at the commas that are not inside brackets."""
    parts, depth = [""], 0
    for character in text:
        depth += (character in "([{") - (character in ")]}")
        if character == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def _parse(text: str) -> tuple[str, dict[str, Any]]:
    """Split `target(name=value, ...)`. A value is a Python literal, or else plain text."""
    call = _CALL.fullmatch(text.strip())
    if call is None:
        if text.rstrip().endswith(")"):
            raise InputError(f"give the arguments of {text!r} by name, as in 'etc(exploration=50)'")
        return text.strip(), {}
    kwargs = {}
    for argument in split_specs(call["arguments"]):
        name, has_value, value = (part.strip() for part in argument.partition("="))
        if not has_value or not name.isidentifier():
            raise InputError(f"the argument {argument!r} of {call['target']} must look like name=value")
        try:
            kwargs[name] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            kwargs[name] = {"true": True, "false": False}.get(value, value)
    return call["target"], kwargs


def _model_loader(path: Path, options: PolicyOptions) -> Callable[..., Policy]:
    def load(
        env_id: str | None = options.env_id,
        deterministic: bool | None = options.deterministic,
        vecnormalize: str | None = None,
    ) -> Policy:
        return load_policy(path, PolicyOptions(env_id, options.observation, deterministic), vecnormalize)

    return load


def _from_file(path: Path, name: str) -> Any:
    if not path.is_file():
        raise InputError(f"there is no agent file {path}")
    # As for a script, so that the file can import its neighbours.
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)
    try:
        names = runpy.run_path(str(path), run_name=f"agent_file_{path.stem}")
    except (Exception, SystemExit) as error:
        raise InputError(f"{path} failed to load: {type(error).__name__}: {error}") from error
    own = [key for key, value in names.items() if callable(value) or hasattr(value, "predict")]
    return names[one_of(f"agent in {path}:", name, own)]


def _is_factory(spec: Any) -> bool:
    return isinstance(spec, type) or (callable(spec) and not hasattr(spec, "predict"))


def _from_object(spec: Any, options: PolicyOptions) -> Player:
    made = call_with(spec, agent_label(spec), {}) if _is_factory(spec) else spec
    if isinstance(made, Agent):
        check_agent(made, None)
        if type(made).predict is not Agent.predict:
            raise InputError(
                f"evaluation calls act() and observe(), so it would bypass {type(made).__name__}.predict. "
                "Override those instead, or give predict to a class that is not a bg.Agent"
            )
        if isinstance(made, TrainedPolicy) and options.deterministic is not None:
            made = spec = copy.copy(made)
            made.deterministic = options.deterministic
        return AgentMaker(made, None if made is spec else spec)
    if not hasattr(made, "predict"):
        raise InputError(
            f"an agent must subclass bg.Agent or have a predict method, unlike {reprlib.repr(made)}"
        )
    return as_policy(made, options)
