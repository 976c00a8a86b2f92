"""What the user asks for: completions, searches and context packs."""
