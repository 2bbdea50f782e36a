"""Evaluation, statistics, the benchmark suite and the theorems."""
