"""Train learners, and write datasets."""
