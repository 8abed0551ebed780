"""The bot's SQLite file. `MessageWriter` writes it, and `ChatReader` and `DigestSchedule` serve the commands."""
