"""A file's way from the landing bucket to the views: archive, stage, swap."""
