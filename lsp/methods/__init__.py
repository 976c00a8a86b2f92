"""The LSP methods, with their params and results."""
