"""Seeds that do not overlap."""

import hashlib

from brokerage_gym.basics.checks import whole_number


def derive_seed(seed: int, purpose: str = "training") -> int:
    """A seed far from that of any other `seed` or `purpose`.

    Gymnasium's vector envs give env `i` the seed `s + i`, so the seeds 0 and 1 share all their streams but
    one. Pass `derive_seed(0)` and `derive_seed(1)` instead. A seed for training has 31 bits, so that every
    library takes it, and one for another purpose has 62.
    """
    text = f"{purpose}:{whole_number('seed', seed, 0)}"
    bits = int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")
    return bits >> (33 if purpose == "training" else 2)
