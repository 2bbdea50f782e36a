"""A callback that measures held-out regret during training."""

import math
import os
from typing import Any

from stable_baselines3.common.callbacks import BaseCallback

from brokerage_gym.agents.policies import RECORD, PolicyOptions, as_policy
from brokerage_gym.basics.checks import whole_number
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.experiments.evaluate import evaluate
from brokerage_gym.markets import MarketLike, resolve_market
from brokerage_gym.sb3.files import save_model

_BASELINES = {"full": ("ftm",), "twobit": ("etc", "etc-blind")}


class RegretCallback(BaseCallback):
    """Logs `eval/regret` beside the baseline's (FTM, or the better ETC), and keeps the best model.

    It evaluates about every `every` env steps, and at the end. Its runs are its own: they replay neither
    training nor `bg.evaluate(seed=seed)`, so choosing the best model does not bias a later evaluation.
    """

    def __init__(
        self,
        every: int = 1_000_000,
        best_model_path: str | os.PathLike[str] | None = None,
        *,
        market: MarketLike = "smooth",
        horizon: int = 1000,
        runs: int = 256,
        seed: int = 0,
        deterministic: bool | None = None,
        best_regret: float = math.inf,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.every, self.best_model_path = whole_number("every", every, 1), best_model_path
        self.deterministic, self.best_regret = deterministic, best_regret
        self.history: list[tuple[int, float]] = []
        self._trial: dict[str, Any] = {
            "market": resolve_market(market),
            "horizon": horizon,
            "runs": runs,
            "seed": derive_seed(seed, "validation"),
        }

    def _on_training_start(self) -> None:
        feedback = as_policy(self.model, PolicyOptions()).feedback
        self.baseline_regret = min(evaluate(name, **self._trial).mean for name in _BASELINES[feedback])
        self._due = self.model.num_timesteps + self.every

    def _on_step(self) -> bool:
        return True

    def _on_rollout_start(self) -> None:
        if self.model.num_timesteps >= self._due:
            self._measure()

    def _on_training_end(self) -> None:
        self._measure()

    def _measure(self) -> None:
        steps = self.model.num_timesteps
        result = evaluate(self.model, deterministic=self.deterministic, **self._trial)
        self.history.append((steps, result.mean))
        self._due = steps + self.every
        self.logger.record("eval/regret", result.mean)
        self.logger.record("eval/baseline_regret", self.baseline_regret)
        self.logger.record(
            "eval/regret_ratio", result.mean / self.baseline_regret if self.baseline_regret else math.nan
        )
        self.logger.record("eval/mode", result.mode, exclude="tensorboard")
        self.logger.dump(steps)
        if self.verbose:
            print(
                f"{steps:,} steps: regret {result.mean:.4g} ({result.mode}), "
                f"baseline {self.baseline_regret:.4g}"
            )
        if result.mean < self.best_regret:
            self.best_regret = result.mean
            if self.best_model_path is not None:
                # The callback's mode is for the file, and must not become the live model's.
                own_record = getattr(self.model, RECORD, None)
                save_model(self.model, self.best_model_path, self.deterministic)
                setattr(self.model, RECORD, own_record)
