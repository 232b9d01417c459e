"""The commands for writing rules."""
