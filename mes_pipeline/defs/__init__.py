"""The Dagster definitions: thin assets, sensors and resources over the core."""
