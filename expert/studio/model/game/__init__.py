"""What a browser tab knows about a game on the board."""
