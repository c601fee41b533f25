"""The `mes` command: thin front ends over the core."""
