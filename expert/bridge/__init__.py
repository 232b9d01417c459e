"""Runs a program on CLIPS: load, assert, run, read back, trace. Knows no game."""
