"""A Stable-Baselines3 model that plays as it did in training, and apart from the caller's object."""

import copy
import pickle
from typing import Any

import gymnasium as gym
import numpy as np

from brokerage_gym.basics.arrays import Array, Flags
from brokerage_gym.basics.checks import InputError


class Sb3Player:
    def __init__(self, model: Any, statistics: bytes | None) -> None:
        self.model, self.statistics = _playing_copy(model), statistics
        self.observation_space, self.action_space = self.model.observation_space, self.model.action_space
        self.network = getattr(self.model, "policy", self.model)
        if statistics and getattr(self.network, "reads_summary", False) and pickle.loads(statistics).norm_obs:
            raise InputError(
                "an OffsetPolicy takes its price from the observation, so VecNormalize breaks it"
            )

    def predict(
        self, observation: Array, state: Any, episode_start: Flags, deterministic: bool
    ) -> tuple[Any, Any]:
        played, memory, normalizer = state or (0, None, self.statistics and pickle.loads(self.statistics))
        if not played:  # DQN's random actions come from here.
            self.model.action_space.seed(int(np.random.randint(2**31)))  # noqa: NPY002
        if getattr(self.model, "use_sde", False) and not deterministic and played % self._noise_period == 0:
            self.network.reset_noise(len(observation))  # SB3's predict never does.
        seen = normalizer.normalize_obs(observation) if normalizer else observation
        actions, memory = self.model.predict(
            seen, state=memory, episode_start=episode_start, deterministic=deterministic
        )
        return actions, (played + 1, memory, normalizer)

    def were_clipped(self, actions: Array) -> Flags:
        """SB3 clips an action before it returns it, so one on a bound lay outside."""
        space = self.model.action_space
        if not isinstance(space, gym.spaces.Box):
            return np.zeros(len(actions), bool)
        return np.asarray(
            ((actions <= space.low) | (actions >= space.high)).reshape(len(actions), -1).any(axis=1)
        )

    @property
    def _noise_period(self) -> int:
        """Training redraws gSDE's noise at its own rate, or else for each rollout."""
        if getattr(self.model, "sde_sample_freq", -1) > 0:
            return int(self.model.sde_sample_freq)
        rollout = getattr(self.model, "train_freq", None)
        if rollout is not None:
            return int(rollout.frequency) if rollout.unit.value == "step" else 2**62
        return int(getattr(self.model, "n_steps", 2**62))


def _playing_copy(model: Any) -> Any:
    """Without the env, the buffers and the logger, and with a network of its own."""
    import torch

    class CopyingAnyTensor(torch.overrides.TorchFunctionMode):
        def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
            # A network keeps its last distribution, and torch refuses to copy what is part of a graph.
            if function is torch.Tensor.__deepcopy__ and not args[0].is_leaf:
                return args[0].detach().clone()
            return function(*args, **kwargs or {})

    with CopyingAnyTensor():
        if not hasattr(model, "policy"):
            return copy.deepcopy(model)
        own = copy.copy(model)
        vars(own).update(dict.fromkeys({*model._excluded_save_params(), "_last_lstm_states"} - {"device"}))
        own.policy, own.action_space = copy.deepcopy((model.policy, model.action_space))
    return own
