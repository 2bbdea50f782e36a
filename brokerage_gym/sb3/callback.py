"""A callback that measures held-out regret during training."""

import math
import os
from typing import Any

import numpy as np
from stable_baselines3.common.callbacks import BaseCallback

from brokerage_gym.basics.checks import whole_number
from brokerage_gym.basics.seeding import derive_seed
from brokerage_gym.envs.ids import ENV_IDS
from brokerage_gym.evaluation.evaluate import evaluate, evaluate_baseline
from brokerage_gym.game.feedback import DEFAULT_HORIZON
from brokerage_gym.loading.policies import Options, Wrappers
from brokerage_gym.loading.sb3_models import RECORD, brokerage_spec, save_model, sb3_policy
from brokerage_gym.markets import MarketLike, resolve_market


class RegretCallback(BaseCallback):
    """Logs `eval/regret` beside the benchmark's baseline, and keeps the best model.

    It evaluates about every `every` env steps, and at the end, by default on the market that the training env
    was made with and at its median horizon. Its runs are its own: they replay neither training nor
    `bg.evaluate(seed=seed)`, so choosing the best model does not bias a later evaluation.
    """

    def __init__(
        self,
        every: int = 1_000_000,
        best_model_path: str | os.PathLike[str] | None = None,
        *,
        market: MarketLike | None = None,
        horizon: int | None = None,
        runs: int = 256,
        seed: int = 0,
        deterministic: bool | None = None,
        wrappers: Wrappers | None = None,
        best_regret: float = math.inf,
        verbose: int = 0,
    ) -> None:
        super().__init__(verbose)
        self.every, self.best_model_path = whole_number("every", every, 1), best_model_path
        self.deterministic, self.wrappers, self.best_regret = deterministic, wrappers, best_regret
        self.history: list[tuple[int, float]] = []
        self._market, self._horizon = None if market is None else resolve_market(market), horizon
        self._trial: dict[str, Any] = {"runs": runs, "seed": derive_seed(seed, "validation")}

    def _on_training_start(self) -> None:
        env_id = ENV_IDS[sb3_policy(self.model, Options(wrappers=self.wrappers)).env_id]
        made_with = spec.kwargs if (spec := brokerage_spec(self.training_env)) else {}
        horizon = round(float(np.median(made_with.get("horizon", DEFAULT_HORIZON))))
        self._trial["horizon"] = horizon if self._horizon is None else self._horizon
        self._trial["market"] = self._market or made_with.get("market", env_id.market)
        self.baseline_regret = evaluate_baseline(env_id.feedback, **self._trial).mean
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
        result = evaluate(self.model, deterministic=self.deterministic, wrappers=self.wrappers, **self._trial)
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
