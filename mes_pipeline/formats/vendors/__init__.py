"""Readers of vendors' own formats. A module with a `FORMAT` is a format; the others are what they share."""
