"""Translators: sequence-to-sequence models, chat endpoints and precomputed files."""
