"""How long a newcomer waits."""
