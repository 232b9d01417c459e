"""The commands that play or solve a position."""
