"""The `Corpus`, its readers, and the writer of segment scores."""
