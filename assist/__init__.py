"""What the user asks for: completions, searches and context packs."""

from .. import index as index  # makes the old module paths importable
