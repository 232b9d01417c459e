"""Read a bridge's log, and run its turns without the host."""
