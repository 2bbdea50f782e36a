"""Reading Stable-Baselines3 model files. They hold pickles, so loading one runs its code."""

import json
import pickle
import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from brokerage_gym.agents.policies import Policy, PolicyOptions, as_policy, was_normalized
from brokerage_gym.basics.checks import InputError, require_extra
from brokerage_gym.envs.ids import FEEDBACK_OF_ID


def load_policy(path: Path, options: PolicyOptions, vecnormalize: str | None = None) -> Policy:
    """The model in `path`, with the `VecNormalize` statistics that it was trained under."""
    require_extra("stable_baselines3", "train")
    if not path.is_file():
        raise InputError(f"there is no model file {path}")
    try:
        with zipfile.ZipFile(path) as archive:
            saved = json.loads(archive.read("data"))
        model = _algorithm(saved).load(path, device="cpu")
    except (InputError, ImportError):
        raise
    except Exception as error:  # A damaged archive can fail in zipfile, json, pickle or torch.
        raise InputError(f"{path} is not a readable Stable-Baselines3 model: {error}") from error
    return as_policy(model, options, lambda: _normalizer(path, model, vecnormalize))


def _algorithm(saved: dict[str, Any]) -> Any:
    """The file does not name its algorithm, but each one saves a setting that the others lack."""
    import stable_baselines3 as sb3

    module = saved["policy_class"]["__module__"]
    contributed = {"recurrent": "RecurrentPPO", "tqc": "TQC", "crossq": "CrossQ", "ars": "ARS"}
    name = next(
        (name for part, name in contributed.items() if {"sb3_contrib", part} <= set(module.split("."))), None
    )
    name = name or ("TRPO" if "cg_max_steps" in saved else None)
    if name is not None:
        require_extra("sb3_contrib", "train")
        import sb3_contrib

        return getattr(sb3_contrib, name)
    marks = {"clip_range": sb3.PPO, "target_entropy": sb3.SAC, "policy_delay": sb3.TD3, "gae_lambda": sb3.A2C}
    for setting, algorithm in marks.items():
        if setting in saved:
            return algorithm
    raise InputError(
        f"the model's algorithm ({module}) is unknown. Load it yourself and pass it to bg.evaluate"
    )


def _normalizer(path: Path, model: Any, given: str | None) -> Any:
    if given is not None:
        return None if given == "none" else _read_statistics(Path(given), model)
    if not was_normalized(model):
        return None
    stem = path.stem.rsplit("_", 2)
    own = path.with_name(f"{path.stem}.vecnormalize.pkl")
    checkpoint = path.with_name(
        "_".join([stem[0], "vecnormalize", *stem[1:]]) + ".pkl"
    )  # CheckpointCallback's
    zoo = [path.parent / env_id / "vecnormalize.pkl" for env_id in FEEDBACK_OF_ID]
    found = [file for file in (own, checkpoint) if file.is_file()][:1] or [
        file for file in zoo if file.is_file()
    ]
    # Any model could have left these.
    found = found or [
        file
        for file in (path.with_name("vecnormalize.pkl"), path.with_name("vec_normalize.pkl"))
        if file.is_file() and _saved_together(_read_statistics(file, model), model)
    ]
    if len(found) != 1:
        raise InputError(
            f"{path} was trained under VecNormalize, and no file of statistics beside it is clearly its own. "
            f"Save them as {own.name}, or name them: '{path}(vecnormalize=FILE.pkl)'"
        )
    return _read_statistics(found[0], model)


def _saved_together(normalizer: Any, model: Any) -> bool:
    """Whether the statistics reproduce the last observation that the model was shown."""
    return np.array_equal(normalizer.normalize_obs(normalizer.old_obs), model._last_obs)


def _read_statistics(path: Path, model: Any) -> Any:
    try:
        normalizer = pickle.loads(path.read_bytes())
        fits = (
            normalizer.observation_space.shape == model.observation_space.shape and normalizer.normalize_obs
        )
    except Exception as error:  # Unpickling can raise anything.
        raise InputError(f"{path} holds no readable VecNormalize statistics: {error}") from error
    if not fits:
        raise InputError(f"the statistics in {path} are for another observation space than the model's")
    return normalizer
