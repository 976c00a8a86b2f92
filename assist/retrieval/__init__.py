"""Search for one window, and the context packs that are made from it."""
