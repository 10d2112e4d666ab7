"""Metrics of semantic similarity, computed with a pretrained encoder."""
