"""What is asked of the index: search, recall, citations and related code."""
