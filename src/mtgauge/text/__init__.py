"""Languages, scripts, normalization, segmentation and tokenizers."""
