"""`expert review`: find the rules that lose the games."""
