"""Running metrics over a corpus: chunks, threads, Ray, resuming."""
