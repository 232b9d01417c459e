"""Run a turn of a rule base: load it, assert the facts, and count the votes. It knows no game."""
