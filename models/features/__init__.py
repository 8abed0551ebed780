"""The hand-made inputs of the networks. Each column is declared once, with its name, meaning and scale."""
