"""Checks on a translation that need no reference and no model."""
