"""Seeds that do not overlap."""

import hashlib

from brokerage_gym.basics.checks import whole_number


def derive_seed(seed: int, purpose: str = "training") -> int:
    """A 62-bit seed far from that of any other `seed` or `purpose`.

    Vector envs give env `i` the seed `s + i`, so the seeds 0 and 1 share all their streams but one.
    Pass `derive_seed(0)` and `derive_seed(1)` instead. `evaluate` uses a purpose of its own.
    """
    text = f"{purpose}:{whole_number('seed', seed, 0)}"
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big") >> 2
