"""Fit the globals that are marked `; tune:`."""
