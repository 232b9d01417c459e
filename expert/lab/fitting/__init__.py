"""What tune and suggest share: a time budget, self-play, fitting weights, and the test."""
