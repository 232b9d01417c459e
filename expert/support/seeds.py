"""Seeds that depend on their inputs alone, in any process."""

import os
from hashlib import blake2b

SEEDS = 2**56  # `derive_seed` gives a number below this.


def derive_seed(seed: int, key: object) -> int:
    return int.from_bytes(blake2b(f"{seed} {key}".encode(), digest_size=7).digest())


def fresh_seed() -> int:
    return int.from_bytes(os.urandom(4))
