"""The results of studies as English sentences."""
