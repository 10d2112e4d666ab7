"""Fitting metrics to human scores."""
