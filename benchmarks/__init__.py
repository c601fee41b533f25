"""Timings, each checked against what was written. `python -m benchmarks --help` lists them."""
