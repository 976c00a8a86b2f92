"""From text to chunks, names and terms."""
