"""The code, holes, offline predictions and plots that the benchmarks share."""
