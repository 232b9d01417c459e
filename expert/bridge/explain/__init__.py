"""Turn the record of a run into an explanation."""
