"""Finding a recipe's data sets in a folder that is laid out as docs/data.md says."""

import logging
from collections.abc import Iterable
from pathlib import Path

log = logging.getLogger("unsnarl.recipes")


def chat_sets(data: Path) -> list[Path]:
    """Every set of fully labelled chat."""
    return sorted(path for path in (data / "chat").glob("*") if path.is_dir())


def present(data: Path, names: Iterable[str]) -> list[Path]:
    """Those of these sets that the folder has. The model is built without the others, which are named."""
    paths = [data / name for name in names]
    if missing := [str(path) for path in paths if not path.is_dir()]:
        log.warning(
            "building without %s, so the result will differ from the shipped model", ", ".join(missing)
        )
    return [path for path in paths if path.is_dir()]
