"""The comments that expert reads, such as `; include: NAME`."""
