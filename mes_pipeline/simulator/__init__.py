"""A seeded plant that writes machine reports, for the demo, the benchmark and tests."""
