"""Significance, correlation and agreement with people, on plain arrays."""
