"""Saving models so that they can be evaluated without further arguments."""

import os
from pathlib import Path
from typing import Any

import numpy as np
import torch
from stable_baselines3.common.base_class import BaseAlgorithm

from brokerage_gym.agents.policies import RECORD, PolicyOptions, as_policy
from brokerage_gym.agents.trained import POLICY_FORMAT
from brokerage_gym.basics.checks import InputError
from brokerage_gym.basics.files import replacing
from brokerage_gym.sb3.offset_policy import OffsetPolicy


def save_model(model: BaseAlgorithm, path: str | os.PathLike[str], deterministic: bool | None = None) -> None:
    """`model.save`, plus the env ID, the mode to evaluate it in, and any `VecNormalize` statistics."""
    policy, target = as_policy(model, PolicyOptions(deterministic=deterministic)), Path(path)
    target = target if target.suffix == ".zip" else target.with_name(f"{target.name}.zip")
    normalized = policy.normalizer is not None
    record = {"env_id": policy.env_id, "deterministic": policy.deterministic, "normalized": normalized}
    setattr(model, RECORD, {**record, "updates": model._n_updates})
    if normalized:
        with replacing(target.with_suffix(".vecnormalize.pkl")) as draft:
            policy.normalizer.save(str(draft))
    with replacing(target) as draft:
        model.save(draft)


def export_policy(model: BaseAlgorithm, path: str | os.PathLike[str]) -> None:
    """Write an `OffsetPolicy` as plain arrays, which `TrainedPolicy` runs without torch."""
    network, policy = model.policy, as_policy(model, PolicyOptions())
    if not isinstance(network, OffsetPolicy) or network.activation_fn is not torch.nn.ReLU:
        raise InputError("only an OffsetPolicy with ReLU activations can be exported")
    if policy.normalizer is not None and policy.normalizer.norm_obs:
        raise InputError("a policy that was trained on normalised observations cannot be exported")
    layers = [*list(network.mlp_extractor.policy_net)[::2], network.action_net]
    arrays: dict[str, Any] = {
        f"{name}_{depth}": values.detach().cpu().numpy()
        for depth, layer in enumerate(layers)
        for name, values in layer.named_parameters()
    }
    with replacing(Path(path)) as draft, draft.open("wb") as file:
        np.savez(
            file, format=POLICY_FORMAT, env_id=policy.env_id, deterministic=policy.deterministic, **arrays
        )
