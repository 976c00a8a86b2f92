"""The benchmarks of the next edit, and the fitting of its confidence."""
