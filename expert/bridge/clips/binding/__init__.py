"""CLIPS's C interface, used through plain Python values."""
