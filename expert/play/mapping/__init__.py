"""Run a rule base that was written for facts of its own, as an agent file maps them."""
