"""Builds the shipped topic model, from group chat and from dialogues with labelled topics."""

from pathlib import Path

from recipes.cards import add_sources
from recipes.sets import chat_sets, present
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.topic.training import train
from unsnarl.models.training.job import Job

DIALOGUES = ("topics/tiage", "topics/dact_disjoint", "topics/crosswoz", "topics/superdialseg")


def build(data: Path, output: Path) -> None:
    """Train `output / "topic"`."""
    sets = (*present(data, DIALOGUES), *chat_sets(data), *present(data, ["reply/ubuntu-irc"]))
    train(Job(data=sets, output=output, library=ModelRegistry()))
    add_sources(output / "topic")
