"""Where chunks, vectors and the symbol graph are kept."""
