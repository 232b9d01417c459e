"""The stage that runs a rule base on a game's position."""
