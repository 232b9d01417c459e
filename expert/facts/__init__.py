"""Convert Python values, classes and moves to CLIPS facts, and back."""
