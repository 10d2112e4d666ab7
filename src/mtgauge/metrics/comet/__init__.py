"""COMET, CometKiwi and XCOMET."""
