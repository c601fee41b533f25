"""The web app: the API and the pages, thin over `ingest` and `quality`."""
