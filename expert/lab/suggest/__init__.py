"""From labelled positions to a short list of readable rules."""
