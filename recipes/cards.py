"""What a shipped model's card says beyond its scores."""

from pathlib import Path

from unsnarl.models.folder import CARD

_SOURCES = """
## Data and licences

docs/data.md gives each set's source, licence and labels. The labels of the modern chats are model-labelled, and the
two `everyday` sets are model-written too. Ubuntu IRC and irc-other are under CC BY 4.0, labelled by their papers'
annotators. TIAGE and SuperDialseg are under MIT, CrossWOZ under Apache-2.0 and the
freeCodeCamp rooms under BSD-3-Clause. The other chats and DAct state no licence.
"""


def add_sources(folder: Path) -> None:
    """Append the note on sources and licences to the card of a reply or topic model."""
    with (folder / CARD).open("a", encoding="utf-8") as card:
        card.write(_SOURCES)
