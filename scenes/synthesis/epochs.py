"""The seeds of the mixtures that replace a training set in each epoch."""

from ..common.hashing import compute_fingerprint


def derive_epoch_seed(seed: int, epoch: int) -> int:
    """Return the seed of the random draws in `epoch`. That of epoch 0 is `seed` itself."""
    return int(compute_fingerprint(seed, "epoch", int(epoch)), 16) if epoch else seed
