"""The architecture of the guided policies, and their export to plain arrays."""

import math
import os
from pathlib import Path
from typing import Any

import torch
from gymnasium.spaces import Box
from stable_baselines3.common.base_class import BaseAlgorithm
from stable_baselines3.common.distributions import Distribution
from stable_baselines3.common.policies import ActorCriticPolicy
from stable_baselines3.common.torch_layers import FlattenExtractor
from stable_baselines3.common.type_aliases import PyTorchObs

from brokerage_gym.agents.guidance import COMMON_FEATURES, ERROR_SHIFT, GUIDANCE
from brokerage_gym.agents.parts.clock import shows_whole_rounds
from brokerage_gym.agents.parts.network import write_policy
from brokerage_gym.agents.trained import GUIDED_FORMAT, NOISE
from brokerage_gym.basics.checks import InputError
from brokerage_gym.loading.policies import Options, Wrappers
from brokerage_gym.loading.sb3_models import sb3_policy


class OffsetPolicy(ActorCriticPolicy):
    """A Gaussian policy around the summary's suggestion, for PPO or A2C on the `BrokerageRL` IDs.

    The network chooses an offset in units of the estimate's standard error, and the noise has the same
    unit. So prices grow more precise as evidence comes in, which one fixed noise cannot do. A suggested
    probe is not offset: it costs now and pays much later, and PPO would learn to skip it.
    The noise is not learned: `log_std_init` scales it, and `ent_coef` must be 0.
    """

    reads_summary = True
    log_noise_scale: torch.Tensor

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **{"activation_fn": torch.nn.ReLU, **kwargs})
        guide = {(summary.size,): summary for summary in GUIDANCE.values()}.get(self.observation_space.shape)  # type: ignore[arg-type]
        if guide is None or self.use_sde or self.action_space != Box(-1, 1, (1,)):
            raise InputError(
                "OffsetPolicy needs a BrokerageRL v0 ID's summary and action, unwrapped, and no use_sde"
            )
        self._layout = guide.features
        self.register_buffer("log_noise_scale", torch.tensor(float(self.log_std_init)))

    def _load_from_state_dict(self, state: dict[str, Any], prefix: str, *args: Any) -> None:
        state.setdefault(f"{prefix}log_noise_scale", torch.zeros(()))  # 1.0.0 trained without it.
        super()._load_from_state_dict(state, prefix, *args)

    def forward(self, obs: torch.Tensor, deterministic: bool = False) -> Any:
        if not shows_whole_rounds(obs[:1].cpu().numpy(), self._layout):
            raise InputError(
                "an OffsetPolicy takes its price from the observation, so it takes no observation wrapper, "
                "and VecNormalize only with norm_obs=False"
            )
        return super().forward(obs, deterministic)

    def evaluate_actions(self, obs: PyTorchObs, actions: torch.Tensor) -> Any:
        values, log_probabilities, entropy = super().evaluate_actions(obs, actions)
        if entropy is not None:  # A policy is not told ent_coef, but that is the gradient of its entropy.
            entropy = entropy.detach().requires_grad_()
            entropy.register_hook(_refuse_entropy_bonus)  # type: ignore[no-untyped-call]
        return values, log_probabilities, entropy

    def extract_features(self, obs: PyTorchObs, features_extractor: Any = None) -> Any:
        # SB3 hands the distribution only the latent vector, always just after this call.
        self._summary = torch.as_tensor(obs)
        return super().extract_features(obs, features_extractor)

    def get_distribution(self, obs: PyTorchObs) -> Distribution:
        self._summary = torch.as_tensor(obs)
        return super().get_distribution(obs)

    def _get_action_dist_from_latent(self, latent_pi: torch.Tensor) -> Distribution:
        guide = {
            name: self._summary[:, place, None] for place, name in enumerate(COMMON_FEATURES.names or ())
        }
        log_error = guide["log_error"] - ERROR_SHIFT
        mean = guide["suggestion"] + log_error.exp() * (self.action_net(latent_pi) * (1 - guide["is_probe"]))
        return self.action_dist.proba_distribution(mean, log_error + math.log(NOISE) + self.log_noise_scale)


def _refuse_entropy_bonus(gradient: torch.Tensor) -> None:
    if gradient.any():
        raise InputError(
            "OffsetPolicy does not learn its noise, so ent_coef must be 0. Scale it with log_std_init"
        )


def export_policy(
    model: BaseAlgorithm, path: str | os.PathLike[str], wrappers: Wrappers | None = None
) -> None:
    """Write an `OffsetPolicy` as plain arrays, which `TrainedPolicy` runs without torch.

    Arrays cannot hold a wrapper. `wrappers=[]` says that the model's change no observation or action.
    """
    network: Any = model.policy
    kinds = type(network), type(network.features_extractor), getattr(network, "activation_fn", None)
    if kinds != (OffsetPolicy, FlattenExtractor, torch.nn.ReLU) or network.log_noise_scale or wrappers:
        raise InputError(
            "only an unwrapped OffsetPolicy with its default extractor, ReLU and log_std_init can be exported"
        )
    policy = sb3_policy(model, Options(wrappers=wrappers))
    linear = [*list(network.mlp_extractor.policy_net)[::2], network.action_net]
    layers = [(layer.weight.numpy(force=True), layer.bias.numpy(force=True)) for layer in linear]
    facts = {
        "format": GUIDED_FORMAT,
        "env_id": policy.env_id,
        "deterministic": policy.deterministic is not False,
    }
    write_policy(Path(path), layers, **facts)
