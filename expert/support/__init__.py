"""Errors and diagnostics, limits, files, YAML, text and seeds. Every other package uses these."""
