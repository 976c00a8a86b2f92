"""Benchmarks and the demo. They drive a real daemon over LSP."""

from warmline import index as index  # makes the old module paths importable
