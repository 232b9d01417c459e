"""CLIPS source as text: decoding, grammar, syntax tree and lint."""
