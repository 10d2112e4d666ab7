"""Model files, devices, the model cache and the Transformer encoder."""
