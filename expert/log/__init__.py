"""Decision logs: their format, writing and reading them, and running a stored turn again."""
