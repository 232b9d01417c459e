"""Find, read and watch text and YAML files."""
