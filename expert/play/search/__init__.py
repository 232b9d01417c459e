"""Rules that think ahead: a best-first search in which each position is one ordinary decision."""
