"""Stable-Baselines3 models: what they were trained on, and their files. Loading a file runs its pickles."""

import io
import json
import os
import pickle
import re
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import gymnasium as gym
from gymnasium.envs.registration import EnvSpec

from brokerage_gym.basics.checks import InputError, require_extra
from brokerage_gym.basics.files import replacing
from brokerage_gym.basics.randomness import seeded_globals
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.envs.observations import is_as_written
from brokerage_gym.loading.policies import Options, Policy, as_policy
from brokerage_gym.loading.sb3_player import Sb3Player

RECORD = "brokerage_gym"
"""The attribute of a model, saved with it, in which `save_model` records how it was trained."""
_HARMLESS_WRAPPERS = re.compile(
    r"(Vec)?(Monitor|Normalize|CheckNan|VideoRecorder)|RegretWrapper|TimeLimit|OrderEnforcing|PassiveEnvChecker"
    r"|Record(Video|EpisodeStatistics)|HumanRendering|RenderCollection|(Clip|Normalize|Transform)Reward"
)


def is_sb3(model: Any) -> bool:
    return any(kind.__module__.startswith("stable_baselines3.") for kind in type(model).__mro__)


def sb3_policy(model: Any, options: Options, path: Path | None = None) -> Policy:
    """A copy of `model` in the game that it was trained in. `path` is its file, if it came from one."""
    name, training = path or type(model).__name__, _training(model)
    if training["env_id"] and options.env_id not in (None, training["env_id"]):
        raise InputError(f"{name} was trained on {training['env_id']}, not {options.env_id}")
    if training["wrappers"] and options.wrappers is None:
        raise InputError(
            f"{name} was trained under {', '.join(training['wrappers'])}. Give single-env wrappers that do "
            "the same as wrappers=[...], or wrappers=[] if they change no observation or action"
        )
    mode = training["deterministic"] if options.deterministic is None else options.deterministic
    env_id = options.env_id or training["env_id"]
    policy = as_policy(model, replace(options, feedback=None, env_id=env_id, deterministic=mode), str(name))
    statistics = _statistics(policy, path, options.vecnormalize)
    return replace(policy, model=Sb3Player(model, statistics))


def save_model(model: Any, path: str | os.PathLike[str], deterministic: bool | None = None) -> None:
    """`model.save`, plus the env ID, the mode to evaluate it in, and any `VecNormalize` statistics."""
    record, options = _training(model), Options(deterministic=deterministic)
    target = Path(path if Path(path).suffix == ".zip" else f"{os.fspath(path)}.zip")
    if not record["wrappers"]:
        record["env_id"] = sb3_policy(model, options).env_id
    record["deterministic"] = record["deterministic"] if deterministic is None else deterministic
    normalizer, content = model.get_vec_normalize_env(), io.BytesIO()
    setattr(model, RECORD, {**record, "normalized": normalizer is not None, "updates": model._n_updates})
    model.save(content)  # In memory first, because torch turns a full disk into a RuntimeError.
    if normalizer is not None:
        with replacing(target.with_suffix(".vecnormalize.pkl")) as draft:
            normalizer.save(str(draft))
    with replacing(target) as draft:
        draft.write_bytes(content.getvalue())


def load_model(path: Path) -> Any:
    require_extra("stable_baselines3", "train")
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    try:
        with io.BytesIO(path.read_bytes()) as file:
            algorithm = _algorithm(json.loads(zipfile.ZipFile(file).read("data")))
            with seeded_globals(0):  # Loading would seed the caller's generators.
                return algorithm.load(file, device="cpu")
    except (InputError, ImportError):
        raise
    except Exception as error:  # A damaged archive can fail in zipfile, json, pickle or torch.
        raise InputError(f"{path} is not a readable Stable-Baselines3 model: {error}") from error


def _algorithm(saved: dict[str, Any]) -> Any:
    """The file does not name its algorithm, but each has a policy or saves a setting that the others lack."""
    module = saved["policy_class"]["__module__"]
    contributed = {
        "recurrent": "RecurrentPPO",
        "tqc": "TQC",
        "crossq": "CrossQ",
        "ars": "ARS",
        "qrdqn": "QRDQN",
    }
    names = [name for part, name in contributed.items() if {"sb3_contrib", part} <= set(module.split("."))]
    if names := names or ["TRPO"] * ("cg_max_steps" in saved):
        require_extra("sb3_contrib", "train")
        return getattr(__import__("sb3_contrib"), names[0])
    marks = {"clip_range": "PPO", "target_entropy": "SAC", "policy_delay": "TD3", "gae_lambda": "A2C"}
    for setting, name in {**marks, "exploration_rate": "DQN"}.items():
        if setting in saved:
            return getattr(__import__("stable_baselines3"), name)
    raise InputError(
        f"the model's algorithm ({module}) is unknown. Load it yourself and pass it to bg.evaluate"
    )


def _record(model: Any) -> dict[str, Any]:
    """A model that has trained since its record was made may have done so on another env."""
    record: dict[str, Any] = getattr(model, RECORD, None) or {}
    is_current = record.get("updates") == getattr(model, "_n_updates", None)
    return record if is_current else {"deterministic": record.get("deterministic")}


def brokerage_spec(envs: Any) -> EnvSpec | None:
    """That of a `VecEnv`'s first env, if it was made from one of our IDs."""
    spec = envs.get_attr("spec", [0])[0]
    return spec if spec is not None and spec.id in ENV_IDS else None


def _training(model: Any) -> dict[str, Any]:
    """What is known of the env ID, the mode, and the wrappers that change what a policy sees or does."""
    record, env, env_id, wrappers = _record(model), getattr(model, "env", None), None, list[str]()
    while env is not None and hasattr(env, "venv"):
        wrappers, env = [*wrappers, type(env).__name__], env.venv
    if env is not None:
        env_id = spec.id if (spec := brokerage_spec(env)) else None
        wrappers += re.findall(r"<(\w+)(?=<\w+[< ])", env.env_method("__str__", indices=[0])[0])
    of_rewards = [kind.__name__ for kind in gym.RewardWrapper.__subclasses__()]
    wrappers = [
        name for name in wrappers if not _HARMLESS_WRAPPERS.fullmatch(name) and name not in of_rewards
    ]
    return {
        "env_id": record.get("env_id") or env_id,
        "wrappers": record.get("wrappers") or wrappers,
        "deterministic": record.get("deterministic"),
    }


def _was_normalized(policy: Policy) -> bool | None:
    """Whether the model was trained under `VecNormalize`, or None if it does not show that."""
    model = policy.model
    if "normalized" in (record := _record(model)):
        return bool(record["normalized"])
    if getattr(model, "_last_original_obs", None) is None:
        return False if getattr(model, "num_timesteps", 0) else None
    # Off-policy algorithms keep an original even without VecNormalize, so the last observation must tell.
    if not hasattr(model, "replay_buffer") or model._last_obs is None:
        return None if hasattr(model, "replay_buffer") else True
    if model.env is not None:
        return model.get_vec_normalize_env() is not None
    return False if is_as_written(model._last_obs, policy.env_id, policy.observation) else None


def _statistics(policy: Policy, path: Path | None, given: Any) -> bytes | None:
    """The pickled `VecNormalize` that the model was trained under."""
    model, was_normalized = policy.model, _was_normalized(policy)
    name, live = path or type(model).__name__, getattr(model, "_vec_normalize_env", None)
    if given is not None:
        return None if given == "none" else _read_statistics(Path(given), model)
    is_trained = bool(getattr(model, "num_timesteps", was_normalized))
    if live is None and (was_normalized is False or not is_trained):
        return None
    if live is not None:
        # New statistics have seen no more than one reset.
        if (
            live.norm_obs
            and is_trained
            and (was_normalized is False or live.obs_rms.count < live.num_envs + 1)
        ):
            raise InputError(
                f"{name} was not trained under its env's VecNormalize. Give vecnormalize= a file or 'none'"
            )
        return pickle.dumps(live)
    for file in filter(Path.is_file, _documented_files(path, policy) if path else ()):
        return _read_statistics(file, model)
    how = "as in 'model.zip(vecnormalize=FILE.pkl)'" if path else "or pass the path of the model's file"
    raise InputError(
        f"{name} {'was' if was_normalized else 'may have been'} trained under VecNormalize, and has no "
        f"statistics. Name their file with vecnormalize=, {how}. If it needs none, give vecnormalize='none'"
    )


def _documented_files(path: Path, policy: Policy) -> list[Path]:
    """As `save_model`, `CheckpointCallback` and RL Zoo name them."""
    has_trained_on = getattr(policy.model, RECORD, None) and "updates" not in _record(policy.model)
    own = [] if has_trained_on else [path.with_suffix(".vecnormalize.pkl")]
    checkpoint, matches = re.subn(r"(\d+_steps).zip$", r"vecnormalize_\1.pkl", path.name)
    return [*own, *[path.with_name(checkpoint)] * matches, path.parent / policy.env_id / "vecnormalize.pkl"]


def _read_statistics(path: Path, model: Any) -> bytes:
    try:
        shape = pickle.loads(content := path.read_bytes()).observation_space.shape
    except Exception as error:  # Unpickling can raise anything.
        raise InputError(f"{path} holds no readable VecNormalize statistics: {error}") from error
    if shape != model.observation_space.shape:
        raise InputError(f"the statistics in {path} are for another observation space than the model's")
    return content
