"""What builds the shipped weights: data mixtures, weaving and distilling. It is not installed."""
