"""Exported guided policies, such as agent `ppo`, run from plain arrays without torch."""

import functools
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from brokerage_gym.agents.algorithm import Algorithm, Extent, Seen, Turn
from brokerage_gym.agents.compiled import CompiledAgent
from brokerage_gym.agents.guidance import COMMON_FEATURES, ERROR_SHIFT, GUIDANCE
from brokerage_gym.agents.parts.network import Network, forward, new_scratch, open_policy, pack_network
from brokerage_gym.basics.arrays import Floats32
from brokerage_gym.basics.checks import one_of, optional_flag
from brokerage_gym.basics.jit import inlined, record_at
from brokerage_gym.basics.streams import normal

GUIDED_FORMAT = 1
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
    name, _, _, start_summary, describe, learn_summary = GUIDANCE[feedback]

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

    return Algorithm(name, inlined(start), inlined(choose), inlined(learn))


class TrainedPolicy(CompiledAgent):
    """An `OffsetPolicy` that `export_policy` wrote to `path`.

    It plays the raw IDs like any agent, and computes the summary that it was trained on for itself.
    `deterministic` overrides the mode recorded in the file.
    """

    feedback: str
    observation = "summary"

    def __init__(self, path: str | os.PathLike[str], deterministic: bool | None = None) -> None:
        optional_flag("deterministic", deterministic)
        with open_policy(path, GUIDED_FORMAT) as arrays:
            self.env_id = str(arrays["env_id"])
            self.feedback = _FEEDBACK_OF_ID[self.env_id]
            self.deterministic = bool(arrays["deterministic"] if deterministic is None else deterministic)
            self.network = pack_network(arrays, GUIDANCE[self.feedback].size, outputs=1)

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

    def new_state(self, games: int, extent: Extent) -> State:
        summary = GUIDANCE[self.feedback]
        features = np.zeros((games, summary.size), np.float32)
        return State(summary.new_state(games, extent), features, new_scratch(self.network, games))
