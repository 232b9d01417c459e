"""Pick positions and judge their moves, for verify, review, tune, suggest and train."""
