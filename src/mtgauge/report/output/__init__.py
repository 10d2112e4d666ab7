"""Tables and JSON, one module per command."""
