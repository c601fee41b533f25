"""The engine that reads delimited and block reports from a TOML declaration."""
