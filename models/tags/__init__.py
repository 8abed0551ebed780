"""Tags: G-RNN (Che and Zhou)."""
