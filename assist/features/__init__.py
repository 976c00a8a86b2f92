"""Chat, edits, reviews and audits, and the path that they share."""
