"""Test cases for rule bases."""
