"""Bytes to inspections. Pure: no server, no clock."""
