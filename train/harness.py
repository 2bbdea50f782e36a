"""What the training scripts share: the run folder, seeds, logging, checkpoints and resuming.

A run folder holds settings.json, TensorBoard logs, untrained.zip, checkpoint.zip, best.zip and model.zip.
"""

import json
import math
import shlex
import sys
import threading
from collections.abc import Callable
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
import tyro
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.logger import configure
from stable_baselines3.common.off_policy_algorithm import OffPolicyAlgorithm
from stable_baselines3.common.vec_env import VecEnv, VecNormalize

import brokerage_gym as bg
from brokerage_gym.agents.lineups import lineup_for
from brokerage_gym.basics.checks import one_of
from brokerage_gym.basics.files import claiming, replacing, write_text
from brokerage_gym.cli import exit_code
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.game.feedback import FEEDBACK_MODELS
from brokerage_gym.sb3 import RegretCallback, make_vec_env, save_model

_HOW_TO_RESUME = "The same command with --resume goes on from the last checkpoint"
_IDS = {
    "stationary": "BrokerageRL-{}-v1",
    "drifting": "BrokerageDrift-{}-v0",
    "contextual": "BrokerageContext-{}-v0",
}


@dataclass(kw_only=True)
class RunSettings:
    feedback: str = "twobit"
    """full or twobit."""
    seed: int = 0
    """It is hashed, so no two seeds share a market or a valuation."""
    out: str = ""
    """The run folder. The default is runs/ALGORITHM-FEEDBACK-SEED, with any other track before FEEDBACK."""
    resume: bool = False
    """Go on from the folder's last checkpoint. The other settings must be the same."""
    track: str = "stationary"
    """stationary, drifting or contextual. It decides the env ID."""
    market: str = ""
    """The prior to train on. The default is the ID's own. Leave the test priors for the final figures."""
    evaluations: int = 10
    """How often to measure held-out regret and write a checkpoint."""
    evaluation_runs: int = 512
    threads: int = 1
    """For torch. These networks are too small to gain from more."""

    def __post_init__(self) -> None:
        for name, value in asdict(self).items():
            if type(value) is int and name != "seed" and value < 1:
                raise bg.InputError(f"{name} must be at least 1, not {value}")


def run(
    main: Callable[[Any], None], settings: type, description: str | None, how_to_resume: str = _HOW_TO_RESUME
) -> None:
    """Call `main` with the command line's settings. Bad input, a full disk and Ctrl-C end in one line."""
    # TensorBoard writes in a thread. It passes a full disk on to this one, which reports it.
    report = threading.excepthook
    threading.excepthook = lambda failure: None if failure.exc_type is OSError else report(failure)
    if code := exit_code(lambda: main(tyro.cli(settings, description=description)), how_to_resume):
        sys.exit(code)


def staggered(horizon: int, envs: int) -> list[int]:
    """Horizons around this one, so that each update sees all stages of an episode."""
    return [max(round(rounds), 1) for rounds in np.linspace(0.5 * horizon, 1.5 * horizon, envs)]


class Checkpoint(BaseCallback):
    """Saves all that resuming needs after each held-out evaluation."""

    def __init__(self, folder: Path, regret: RegretCallback) -> None:
        super().__init__()
        self.folder, self.regret, self.saved = folder, regret, 0

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if len(self.regret.history) > self.saved:
            self.saved = len(self.regret.history)
            self._on_training_end()

    def _on_training_end(self) -> None:
        if isinstance(self.model, OffPolicyAlgorithm):
            with replacing(self.folder / "replay_buffer.pkl") as draft:
                self.model.save_replay_buffer(draft)
        vars(self.model)["best_regret"] = self.regret.best_regret
        save_model(self.model, self.folder / "checkpoint.zip", self.regret.deterministic)


def train(
    algorithm: type[BaseAlgorithm],
    new_model: Callable[[VecEnv, int], BaseAlgorithm],
    settings: RunSettings,
    *,
    steps: int,
    envs: int,
    deterministic: bool = True,
    scales_rewards: bool = False,
    name: str = "",
    id_pattern: str = "",
    **env_kwargs: Any,
) -> tuple[BaseAlgorithm, Path]:
    """Train `new_model(env, seed)`, or resume it, and return it with its folder."""
    pattern = _IDS[one_of("track", settings.track, ["stationary"] if id_pattern else _IDS)]
    env_id = (id_pattern or pattern).format(one_of("feedback", settings.feedback, FEEDBACK_MODELS))
    market, name = settings.market or ENV_IDS[env_id].market, name or algorithm.__name__.lower()
    name += f"-{settings.track}" * (settings.track != "stationary")
    folder = Path(settings.out or f"runs/{name}-{settings.feedback}-{settings.seed}")
    try:
        env: VecEnv = make_vec_env(env_id, envs, market=market, **env_kwargs)
        horizon = round(float(np.median(env.get_attr("horizon"))))
        if scales_rewards:  # A round's regret is so small that a value network would barely see it.
            env = VecNormalize(env, norm_obs=False, clip_reward=np.inf, gamma=0.9)
        regret = RegretCallback(
            max(steps // settings.evaluations, 1),
            folder / "best.zip",
            runs=settings.evaluation_runs,
            deterministic=deterministic,
            verbose=1,
        )
        torch.set_num_threads(settings.threads)
        # Made even to resume, so that settings that SB3 refuses never claim a folder.
        model = new_model(env, bg.derive_seed(settings.seed))
    except (ValueError, AssertionError) as error:
        raise bg.InputError(str(error)) from error

    with claiming(folder, "settings.json", "run folder"):
        record_settings(folder, settings, settings.resume)
        if (folder / "checkpoint.zip").exists():
            model = _resume(algorithm, folder, env)
            model.set_random_seed(bg.derive_seed(bg.derive_seed(settings.seed) + model.num_timesteps))
        regret.best_regret = getattr(model, "best_regret", math.inf)
        model.set_logger(configure(str(folder), ["tensorboard"]))
        if not model.num_timesteps:
            save_model(model, folder / "untrained.zip", deterministic)
        if model.num_timesteps < steps:
            callbacks = [regret, Checkpoint(folder, regret)]
            model.learn(steps - model.num_timesteps, callbacks, reset_num_timesteps=False, progress_bar=True)
        save_model(model, folder / "model.zip", deterministic)
    agents = ",".join(
        [str(folder / "model.zip"), *lineup_for(bg.resolve_market(market)).rivals(settings.feedback)]
    )
    options = [
        "--market",
        market,
        "--horizon",
        str(horizon),
        "--feedback",
        settings.feedback,
        "--agents",
        agents,
    ]
    print(f"Compare it with: brokerage-gym compare {shlex.join(options)}")
    return model, folder


def _resume(algorithm: type[BaseAlgorithm], folder: Path, env: VecEnv) -> BaseAlgorithm:
    try:
        if isinstance(env, VecNormalize):
            env = VecNormalize.load(str(folder / "checkpoint.vecnormalize.pkl"), env.venv)
        model = algorithm.load(folder / "checkpoint.zip", env, device="cpu")
        if isinstance(model, OffPolicyAlgorithm):
            model.load_replay_buffer(folder / "replay_buffer.pkl")
    except Exception as error:  # A damaged archive can fail in zipfile, json, pickle or torch.
        raise bg.InputError(f"the checkpoint in {folder} is not readable: {error}") from error
    return model


def record_settings(folder: Path, settings: Any, resume: bool = False) -> None:
    """Write the settings into a new folder, or check them against those of the run to resume."""
    wanted = {
        name: value for name, value in asdict(settings).items() if name not in ("resume", "out", "threads")
    }
    file = folder / "settings.json"
    if not resume:
        if file.exists():
            raise bg.InputError(
                f"{folder} is not empty. Give another --out" + ", or --resume" * hasattr(settings, "resume")
            )
        write_text(file, json.dumps({**wanted, "version": bg.__version__}, indent=2))
        return
    try:
        saved = json.loads(file.read_text())
    except (OSError, ValueError) as error:
        raise bg.InputError(f"{folder} holds no run to resume: {error}") from None
    if (folder / "model.zip").exists() and not (folder / "checkpoint.zip").exists():
        raise bg.InputError(f"the run in {folder} is finished, and starting again would overwrite model.zip")
    for name, value in wanted.items():
        if saved.get(name) != value:
            raise bg.InputError(f"the run in {folder} has {name}={saved.get(name)!r}, not {value!r}")
