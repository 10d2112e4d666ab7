"""A language model as a reviewer that marks errors."""
