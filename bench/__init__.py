"""Benchmarks and the demo. They drive a real daemon over LSP."""
