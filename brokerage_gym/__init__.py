"""Gymnasium environments, baselines and exact regret for *An Online Learning Theory of Brokerage*.

Importing the package registers the env IDs. The names in `__init__.pyi` load at first use.
"""

import lazy_loader

from brokerage_gym.envs.ids import register_envs

__getattr__, __dir__, _names = lazy_loader.attach_stub(__name__, __file__)
__all__ = sorted({*_names} - {"agents", "markets", "sb3", "wrappers"})

register_envs()
