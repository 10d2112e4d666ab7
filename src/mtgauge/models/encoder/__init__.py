"""The Transformer encoder behind every model metric."""
