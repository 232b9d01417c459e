"""Compare an agent's moves with the solver's."""
