"""The language server: the protocol only. `language/editor` has the logic."""
