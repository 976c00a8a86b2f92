"""Predicts the next edit, anywhere in the project, from the edits before it."""
