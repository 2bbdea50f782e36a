"""The architecture of the shipped policies."""

import math
from typing import Any

import torch
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.type_aliases import PyTorchObs

from brokerage_gym.agents.trained import NOISE
from brokerage_gym.basics.checks import InputError
from brokerage_gym.inference.summary import ERROR_SHIFT, IS_PROBE, LOG_ERROR, SUGGESTION


class OffsetPolicy(ActorCriticPolicy):
    """A Gaussian policy around the summary's suggestion, for PPO or A2C on the `BrokerageRL` IDs.

    The network chooses an offset in units of the estimate's standard error, and the noise has the same
    unit. So prices grow more precise as evidence comes in, which one fixed noise cannot do. A suggested
    probe is not offset: it costs now and pays much later, and PPO would learn to skip it.
    """

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"activation_fn": torch.nn.ReLU, **kwargs})
        if self.observation_space.shape == (4,) or self.use_sde:
            raise InputError("OffsetPolicy needs the summary observation of a BrokerageRL ID, and no use_sde")

    def extract_features(self, obs: PyTorchObs, features_extractor: Any = None) -> Any:
        # SB3 hands the distribution only the latent vector, always just after this call.
        self._summary = torch.as_tensor(obs)
        return super().extract_features(obs, features_extractor)

    def get_distribution(self, obs: PyTorchObs) -> Distribution:
        self._summary = torch.as_tensor(obs)
        return super().get_distribution(obs)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        log_error = self._summary[:, LOG_ERROR, None] - ERROR_SHIFT
        offset = self.action_net(latent_pi) * (1 - self._summary[:, IS_PROBE, None])
        mean = self._summary[:, SUGGESTION, None] + log_error.exp() * offset
        return self.action_dist.proba_distribution(mean, log_error + math.log(NOISE))
