"""The buckets, the database and its migrations."""
