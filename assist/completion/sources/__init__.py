"""The sources of predictions. Each reads one `Context`, and votes for the next byte."""
