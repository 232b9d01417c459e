"""Learn a short list of readable rules from labelled positions."""
