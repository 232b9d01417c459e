"""Print to the terminal."""
