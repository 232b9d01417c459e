"""Adapters between expert's games and agents and those of other libraries."""
