"""The shipped rule bases, libraries and game descriptions."""
