"""The games: their rules, notation, symmetries, facts and features."""
