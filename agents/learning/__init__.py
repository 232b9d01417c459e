"""What the learners share: model files, and features of a position."""
