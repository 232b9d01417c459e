"""Read CLIPS text into a syntax tree."""
