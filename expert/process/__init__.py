"""Supervised worker processes, for work that may hang, crash or use up the memory."""
