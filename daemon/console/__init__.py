"""The commands, and how they show their results."""
