"""Builds the shipped reply models: `fast`, and `accurate`, which adds a cross-encoder to the same network."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from recipes.cards import add_sources
from recipes.sets import chat_sets, present
from recipes.weaving import write_woven
from unsnarl.models.registry import ModelRegistry
from unsnarl.models.reply.training import Cascade, save, save_with_reranker, train_cascade
from unsnarl.models.training.job import Job
from unsnarl.settings import Settings

IRC = ("reply/ubuntu-irc", "reply/irc-other")
"""The second has only a dev split, which helps to choose and is never learned."""
DIALOGUES = "topics/dact_disjoint"


def build(data: Path, output: Path) -> None:
    """Train `output / "reply"`, and the same in the folder `accurate` beside it. Build `topic` first."""
    cascade, job = build_fast(data, output)
    accurate = replace(job, output=output.parent / "accurate")
    save_with_reranker(cascade, accurate)
    add_sources(accurate.output / "reply")


def build_fast(data: Path, output: Path) -> tuple[Cascade, Job]:
    """Train the `fast` model alone, which needs no download."""
    with TemporaryDirectory() as folder:
        woven = Path(folder, "zh-dialogues")
        for dialogues in present(data, [DIALOGUES]):
            write_woven(dialogues, woven)
        sets = (*chat_sets(data), *present(data, IRC), *([woven] if woven.exists() else []))
        has_topic = (output / "topic").is_dir()
        job = Job(
            data=sets, output=output, library=ModelRegistry(Settings(models=output if has_topic else None))
        )
        cascade = train_cascade(job)
    save(cascade, job, cascade.config, cascade.dev, {})
    add_sources(output / "reply")
    return cascade, job
