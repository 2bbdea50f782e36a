"""Exported guided policies, such as agent `ppo`, run from plain arrays without torch."""

import functools
import math
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.npyio import NpzFile

from brokerage_gym.agents.algorithm import Algorithm, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.guidance import COMMON_FEATURES, ERROR_SHIFT, GUIDANCE
from brokerage_gym.agents.parts.network import Network, forward, new_scratch, pack_network
from brokerage_gym.basics.arrays import Array, Floats32
from brokerage_gym.basics.checks import InputError, one_of, optional_flag
from brokerage_gym.basics.jit import inlined, record_at, variant
from brokerage_gym.basics.streams import normal

POLICY_FORMAT = 1
NOISE = 0.35
"""The standard deviation of a sampled action, in standard errors of the estimate."""
_FEEDBACK_OF_ID = {f"BrokerageRL-{feedback}-v0": feedback for feedback in GUIDANCE}


class Parameters(NamedTuple):
    network: Network
    deterministic: bool


class State(NamedTuple):
    summary: Any
    features: Floats32
    scratch: Floats32


@functools.cache
def _offset_policy(feedback: str) -> Algorithm:
    name, _, _, _, start_summary, describe, learn_summary, _ = GUIDANCE[feedback]

    def start(state: State, turn: Turn) -> None:
        start_summary(state.summary, turn)

    def choose(state: State, turn: Turn) -> float:
        describe(state.summary, turn, state.features)
        guide, offset = record_at(state.features, 0, COMMON_FEATURES), 0.0
        if not guide.is_probe:
            forward(turn.parameters.network, state.features, state.scratch)
            offset += state.scratch[0, 0]
        if not turn.parameters.deterministic:
            offset += NOISE * normal(turn.seed, turn.played)
        action = float(guide.suggestion) + math.exp(guide.log_error - ERROR_SHIFT) * offset
        return min(max((action + 1.0) / 2.0, 0.0), 1.0)

    def learn(state: State, turn: Turn, seen: Seen) -> None:
        learn_summary(state.summary, turn, seen)

    return Algorithm(name, *(inlined(variant(name)(kernel)) for kernel in (start, choose, learn)))  # type: ignore[arg-type]


class TrainedPolicy(CompiledAgent):
    """An `OffsetPolicy` that `export_policy` wrote to `path`.

    It plays the raw IDs like any agent, and computes the summary that it was trained on for itself.
    `deterministic` overrides the mode recorded in the file.
    """

    feedback: str
    observation = "summary"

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
                self.feedback = _FEEDBACK_OF_ID[self.env_id]
                self.deterministic = bool(arrays["deterministic"] if deterministic is None else deterministic)
                self.network = pack_network(arrays, GUIDANCE[self.feedback].size, outputs=1)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile) as error:
            raise InputError(f"{path} is not a readable exported policy: {error}") from error

    @staticmethod
    def write(path: Path, layers: Sequence[tuple[Array, Array]], env_id: str, deterministic: bool) -> None:
        arrays: dict[str, Any] = {"format": POLICY_FORMAT, "env_id": env_id, "deterministic": deterministic}
        for depth, (matrix, biases) in enumerate(layers):
            arrays |= {f"weight_{depth}": matrix, f"bias_{depth}": biases}
        with path.open("wb") as file:
            np.savez(file, **arrays)

    @classmethod
    def shipped(cls, feedback: str, deterministic: bool | None = None) -> "TrainedPolicy":
        """The agent `ppo`."""
        return cls(cls.shipped_path(feedback), deterministic)

    @staticmethod
    def shipped_path(feedback: str) -> Path:
        return Path(__file__).with_name("weights") / f"{one_of('feedback', feedback, GUIDANCE)}.npz"

    @property
    def algorithm(self) -> Algorithm:  # type: ignore[override]
        return _offset_policy(self.feedback)

    @property
    def parameters(self) -> Parameters:
        return Parameters(self.network, bool(self.deterministic))

    def new_state(self, games: int, horizon: int) -> State:
        summary = GUIDANCE[self.feedback]
        features = np.zeros((games, summary.size), np.float32)
        return State(summary.new_state(games, horizon), features, new_scratch(self.network, games))
