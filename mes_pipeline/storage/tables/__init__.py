"""The tables, one module per subject. They are the pipeline's own: readers use the views."""
