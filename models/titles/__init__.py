"""Which words of a conversation belong in its title."""
