"""The five models, their encoders, and their training."""
