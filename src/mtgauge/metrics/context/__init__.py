"""The context-aware learned metric."""
