"""One training loop, the data readers and the metrics, for all models."""
