"""The shipped PPO policies, run from plain arrays without torch."""

import math
import os
import zipfile
from pathlib import Path

import numpy as np
from numpy.lib.npyio import NpzFile

from brokerage_gym.agents.compiled import CompiledAgent, Turn
from brokerage_gym.basics.arrays import Floats, Floats32
from brokerage_gym.basics.checks import InputError, one_of, optional_flag
from brokerage_gym.basics.jit import inlined, subroutine, vectorised
from brokerage_gym.basics.streams import normal
from brokerage_gym.envs.ids import FEEDBACK_MODELS, FEEDBACK_OF_ID
from brokerage_gym.inference import summary

POLICY_FORMAT = 1
NOISE = 0.35
"""The standard deviation of a sampled action, in standard errors of the estimate."""
_MAX_WIDTH = 512


@vectorised
def _apply_layer(weights: Floats32, inputs: Floats32, outputs: Floats32, floor: np.float32) -> None:
    width = len(inputs)
    for unit in range(len(outputs)):
        row, total = weights[unit * width :], weights[len(outputs) * width + unit]
        for index in range(width):
            total += row[index] * inputs[index]
        outputs[unit] = max(total, floor)


@subroutine
def _choose_price(memory: Floats, turn: Turn, two_bit: bool) -> float:
    """`OffsetPolicy`'s action, as a price. `weights` holds each layer's sizes, matrix and biases."""
    scratch, features = memory[:_MAX_WIDTH].view(np.float32), memory[_MAX_WIDTH:]
    summary.absorb(features, two_bit, turn.played, turn.horizon, turn.first, turn.second, turn.price)
    source, target, weights = scratch[:_MAX_WIDTH], scratch[_MAX_WIDTH:], turn.weights
    summary.write_features(features, source[: int(weights[0])])
    suggestion, is_probe = float(source[summary.SUGGESTION]), source[summary.IS_PROBE] > 0
    error = math.exp(source[summary.LOG_ERROR] - summary.ERROR_SHIFT)
    while len(weights):
        inputs, outputs = int(weights[0]), int(weights[1])
        later = weights[2 + (inputs + 1) * outputs :]
        _apply_layer(
            weights[2:], source[:inputs], target[:outputs], np.float32(0.0 if len(later) else -np.inf)
        )
        source, target, weights = target, source, later
    offset = 0.0 if is_probe else float(source[0])
    if not turn.setting:
        offset += NOISE * normal(turn.noise, turn.played)
    return min(max((suggestion + error * offset + 1.0) / 2.0, 0.0), 1.0)


@inlined
def trained_on_valuations(memory: Floats, turn: Turn) -> float:
    return _choose_price(memory, turn, False)


@inlined
def trained_on_bits(memory: Floats, turn: Turn) -> float:
    return _choose_price(memory, turn, True)


class TrainedPolicy(CompiledAgent):
    """A policy that `export_policy` wrote to `path`.

    It plays the raw IDs like any agent, and computes the summary that it was trained on for itself.
    `deterministic` overrides the mode recorded in the file.
    """

    learns_from_any_price = True

    def __init__(self, path: str | os.PathLike[str], deterministic: bool | None = None) -> None:
        optional_flag("deterministic", deterministic)
        try:
            # np.load would take any other file for a pickle, and advise loading it unsafely.
            with open(path, "rb") as file, NpzFile(file, allow_pickle=False) as arrays:
                if arrays["format"] != POLICY_FORMAT:
                    raise ValueError(
                        f"it has format {arrays['format']}, and this version reads {POLICY_FORMAT}"
                    )
                self.env_id = str(arrays["env_id"])
                self.feedback = FEEDBACK_OF_ID[self.env_id]
                self.deterministic = bool(arrays["deterministic"] if deterministic is None else deterministic)
                self.weights = _pack(dict(arrays), summary.feature_count(self.feedback))
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a readable exported policy: {error}") from error
        self.algorithm = trained_on_bits if self.feedback == "twobit" else trained_on_valuations

    @classmethod
    def shipped(cls, feedback: str, deterministic: bool | None = None) -> "TrainedPolicy":
        """The agent `ppo`."""
        return cls(cls.shipped_path(feedback), deterministic)

    @staticmethod
    def shipped_path(feedback: str) -> Path:
        return Path(__file__).with_name("weights") / f"{one_of('feedback', feedback, FEEDBACK_MODELS)}.npz"

    def memory_size(self, horizon: int) -> int:
        return _MAX_WIDTH + summary.memory_size(self.feedback == "twobit", horizon)

    def setting(self, horizon: int) -> float:
        return float(self.deterministic)


def _pack(arrays: dict[str, Floats32], inputs: int) -> Floats32:
    """One flat array for the kernel, which trusts the sizes that are checked here."""
    parts = []
    for depth in range(sum(name.startswith("weight_") for name in arrays)):
        matrix, biases = arrays[f"weight_{depth}"], arrays[f"bias_{depth}"]
        if biases.ndim != 1 or matrix.shape != (len(biases), inputs) or not 0 < len(biases) <= _MAX_WIDTH:
            raise ValueError(f"layer {depth} has shape {matrix.shape}, not (at most {_MAX_WIDTH}, {inputs})")
        parts += [np.array([inputs, len(biases)]), matrix.ravel(), biases]
        inputs = len(biases)
    packed = np.concatenate(parts).astype(np.float32)
    if inputs != 1 or not np.abs(packed).max() < 1e4:
        raise ValueError("its weights must be finite and moderate, and end in one output")
    return packed
