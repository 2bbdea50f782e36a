"""Stable-Baselines3 support. It needs the `train` extra."""

from brokerage_gym.basics.checks import require_extra

require_extra("stable_baselines3", "train")

from brokerage_gym.loading.sb3_models import save_model  # noqa: E402
from brokerage_gym.sb3.callback import RegretCallback  # noqa: E402
from brokerage_gym.sb3.offset_policy import OffsetPolicy, export_policy  # noqa: E402
from brokerage_gym.sb3.vec_env import BrokerageVecEnv, make_vec_env  # noqa: E402

__all__ = ["BrokerageVecEnv", "OffsetPolicy", "RegretCallback", "export_policy", "make_vec_env", "save_model"]
