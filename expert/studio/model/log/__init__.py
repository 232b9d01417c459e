"""The state of a tab that shows the log of a Bridge."""
