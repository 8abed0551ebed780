"""Finding the files of labelled data."""

from collections.abc import Sequence
from pathlib import Path

from unsnarl.errors import InputError

SPLITS = ("train", "dev", "test")


def find_sets(paths: Sequence[Path]) -> dict[str, dict[str, Path]]:
    """The data sets at these paths, by name, each with its splits.

    A set is a folder whose entries are named after the splits (`train.jsonl.gz`, `dev.csv`, `test/`). A path is
    a set, a folder of sets, or else one unsplit source, which is given as the split `all`.
    """
    sets: dict[str, dict[str, Path]] = {}
    for path in paths:
        folders = [path] if _splits(path) or path.is_file() else sorted(path.iterdir())
        found = {folder.resolve().name: splits for folder in folders if (splits := _splits(folder))}
        for name, splits in (found or {path.name.split(".")[0]: {"all": path}}).items():
            sets[str(path) if name in sets else name] = splits
    return sets


def find_split(paths: Sequence[Path], split: str) -> dict[str, Path]:
    """One split of each set that has it, by the set's name. An unsplit source stands for any split."""
    sets = find_sets(paths)
    found = {name: path for name, splits in sets.items() if (path := splits.get(split) or splits.get("all"))}
    if not found:
        raise InputError(
            f"{', '.join(map(str, paths))}: no {split} split; expected a file like {split}.jsonl"
        )
    return found


def _splits(folder: Path) -> dict[str, Path]:
    entries = sorted(folder.iterdir()) if folder.is_dir() else []
    return {split: entry for entry in entries if (split := entry.name.split(".")[0]) in SPLITS}
