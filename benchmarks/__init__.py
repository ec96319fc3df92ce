"""Speed benchmarks. `python -m benchmarks` runs them and prints the table."""
