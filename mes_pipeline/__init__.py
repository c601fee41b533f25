"""Machine reports from a bucket into a MES database."""
