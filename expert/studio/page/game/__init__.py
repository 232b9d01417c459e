"""The parts of the page that only a game has."""
