"""Whole jobs, one per command."""
