"""Rows of a CSV, TSV or JSON Lines file, as people and spreadsheets save them."""

import csv
import logging
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from os import PathLike
from pathlib import Path
from typing import Any, Self

import msgspec

from unsnarl.errors import InputError
from unsnarl.files import File, MalformedFileError
from unsnarl.schema import MAX_RECORD_BYTES

ColumnNames = Mapping[str, Sequence[str]]
"""Each wanted name and its other spellings, best first. Case, spaces and punctuation do not count."""

MAX_TITLE_LINES = 30
_SEPARATORS = ",;\t|"

log = logging.getLogger(__name__)


def read_rows(path: str | PathLike[str], columns: ColumnNames) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row's line number and its value for every column: a string in CSV, as written in JSON."""
    file = File.on_disk(Path(path))
    with file.named_in_errors():
        if not file.head.strip():
            raise InputError("the file is empty")
        if not file.encoding.startswith("utf"):
            log.warning("%s: read as %s; if that is wrong, save it as UTF-8", file.name, file.encoding)
        if file.head.lstrip().startswith("{"):
            rows = _json_rows(file, columns)
        elif table := Table.find(file, columns):
            rows = table.rows()
        elif file.head.startswith("PK\x03\x04"):
            raise InputError("it is a workbook or a zip archive; save the sheet as CSV")
        else:
            raise InputError(f"no header names the columns {' and '.join(f'`{name}`' for name in columns)}")
        for row in rows:
            yield file.number, row


@dataclass(frozen=True)
class Table:
    """A CSV file whose header has been found."""

    file: File
    separator: str
    header_line: int
    width: int
    positions: dict[str, int]
    """Of the columns that are present."""
    absent: dict[str, str]

    @classmethod
    def find(cls, file: File, required: ColumnNames, optional: ColumnNames | None = None) -> Self | None:
        """The table under the first line that names all required columns, if there is one near the top."""
        wanted = {**required, **(optional or {})}
        for number, line in enumerate(file.head.split("\n", MAX_TITLE_LINES)[:MAX_TITLE_LINES], 1):
            for separator in _SEPARATORS:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
                found = _match(cells, wanted) if len(cells) >= len(required) else {}
                if found.keys() >= required.keys() and (len(cells) > 1 or len(wanted) == 1):
                    positions = {name: cells.index(cell) for name, cell in found.items()}
                    absent = {name: "" for name in wanted if name not in found}
                    return cls(file, separator, number, len(cells), positions, absent)
        return None

    def rows(
        self, text: str = "", report: Callable[[File, str], None] | None = None
    ) -> Iterator[dict[str, str]]:
        """The rows that are not blank, with the file's place at each one's first line.

        An optional column that is absent gives empty strings. A row with too many cells is an error; with
        `text`, the surplus is joined to that column's cell instead, and `report` is told.
        """
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        reader = self._reader(self.file.lines(), quoted=self._uses_quotes())
        positions = list(self.positions.items())
        first_line = self.header_line + 1
        try:
            for cells in reader:
                self.file.number, first_line = first_line, self.header_line + reader.line_num + 1
                if len(cells) != self.width:
                    cells = self._fitted(cells, text, report)
                row = {name: cells[position].strip() for name, position in positions}
                if any(row.values()) or "".join(cells).strip():
                    yield row | self.absent
        except csv.Error as error:
            self.file.number = first_line
            cause = f"a quote is out of place or never closed ({error})"
            raise MalformedFileError(f"{self.file.place}: {cause}") from None

    def _reader(self, lines: Iterable[str], *, quoted: bool) -> Any:
        return csv.reader(
            islice(lines, self.header_line, None),
            delimiter=self.separator,
            quotechar='"' if quoted else None,
            quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
            skipinitialspace=True,
            strict=True,
        )

    def _uses_quotes(self) -> bool:
        """Spreadsheets quote cells between tabs as they do between commas; most programs do not."""
        if self.separator == "\t":
            try:
                for _ in self._reader(self.file.lines(), quoted=True):
                    pass
            except csv.Error:
                return False
        return True

    def _fitted(self, cells: list[str], text: str, report: Callable[[File, str], None] | None) -> list[str]:
        if "".join(cells[self.width :]).strip():
            cause = (
                f"the row has {len(cells)} cells and the header {self.width}; "
                f"put quotes around a cell that holds {self.separator!r}"
            )
            if not text:
                raise InputError(cause)
            if report:
                report(self.file, cause)
            start = self.positions[text]
            end = start + len(cells) - self.width + 1
            cells[start:end] = [f"{self.separator} ".join(cells[start:end])]
        return cells + [""] * (self.width - len(cells))


def _json_rows(file: File, columns: ColumnNames) -> Iterator[dict[str, Any]]:
    decode = msgspec.json.Decoder(dict[str, Any]).decode
    for line in filter(str.strip, file.lines()):
        try:
            record = decode(line)
        except (msgspec.DecodeError, RecursionError) as error:
            raise InputError(str(error)) from None
        keys = (
            {name: name for name in columns} if record.keys() >= columns.keys() else _match(record, columns)
        )
        for name in columns:
            if name not in keys or record[keys[name]] is None:
                raise InputError(f"`{name}` is missing")
        yield {name: record[key] for name, key in keys.items()}


def _match(headings: Iterable[str], columns: ColumnNames) -> dict[str, str]:
    """The heading of each column that has one."""
    plain = {_plain(heading): heading for heading in reversed(list(headings))}
    found = {}
    for name, spellings in columns.items():
        for spelling in map(_plain, (name, *spellings)):
            if spelling in plain:
                found[name] = plain.pop(spelling)
                break
    return found


@lru_cache(1024)
def _plain(heading: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", heading).casefold())
