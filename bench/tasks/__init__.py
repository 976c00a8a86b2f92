"""Finding the code that a task needs: the benchmarks, and the fitting of the ranker."""
