"""The bot's SQLite file. `Journal` writes it, and `History` and `Schedule` serve the commands."""
