"""`unsnarl bot PLATFORM`: run the chat bot."""

import click


@click.group()
def bot() -> None:
    """Run the chat bot on one platform."""
