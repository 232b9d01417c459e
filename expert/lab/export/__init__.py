"""Write a rule base as one plain CLIPS file, for a host that has no Python."""
