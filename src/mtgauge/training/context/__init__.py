"""Training the `context` metric."""
