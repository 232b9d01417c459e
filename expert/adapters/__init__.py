"""Our agents in other libraries' games, and their games and players in ours."""
