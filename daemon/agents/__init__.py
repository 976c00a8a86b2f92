"""`warmline mcp`: the index and the memory, as tools for coding agents."""
