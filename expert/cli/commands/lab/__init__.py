"""The commands that measure and improve a strategy."""
