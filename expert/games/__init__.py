"""Rules of play, notation, symmetries and facts."""
