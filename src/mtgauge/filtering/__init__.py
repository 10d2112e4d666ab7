"""Filtering a parallel corpus."""
