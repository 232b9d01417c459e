"""A local page for editing rules. It draws what the command line prints, and holds no logic."""
