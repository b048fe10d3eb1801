"""Join the exports of several databases into one review, without duplicates."""

import os
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from rankone._core import progress
from rankone._core.messages import InputError, Note, OptionError, naming
from rankone._core.notes import Notes
from rankone._core.outputs import Place, check_replaceable, checked_output
from rankone._core.result import HIDDEN, Result
from rankone._jobs.references.files import Review, Row, editing, entries_path
from rankone._jobs.references.joining import add_entries, entries_of, put_back
from rankone._jobs.references.pairs import Pair, citation, pairs_in, settle_pair
from rankone._jobs.tables.options import Options
from rankone._tables.marks import RECORD_ID
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._tables.table import FIRST_ROW
from rankone._tables.write import check_writable


class PutBack(Note):
    entry: int
    id: str
    template = "Entry {entry} is a record of its own again, with the id {id}."


@dataclass(frozen=True)
class Removal:
    """The record with this `entry` in the list of sources was removed as a copy of the row with this `id`."""

    entry: int
    source: str
    citation: str
    id: str
    reason: str

    @classmethod
    def of(cls, entry: Row) -> "Removal":
        return cls(int(entry["entry"]), entry["source"], citation(entry), entry[RECORD_ID], entry["removed_as"])


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Merge(Result):
    """A review, as all the exports so far have made it.

    Attributes
    ----------
    records, duplicates : how many records are kept, and how many were removed
    sources : how many records came from each export
    added : how many of the records that are kept are new in this run
    removed : each removal's `entry`, `source`, `citation` and `reason`, and the `id` of the record that was kept
    doubtful : the pairs of records that may be one paper, with their `ids` and `citations`
    table : the records that are kept, as a frame

    Examples
    --------
    >>> import pandas as pd, rankone
    >>> export = pd.DataFrame({"Title": ["Bees in towns", "BEES IN TOWNS."], "DOI": ["10.1000/b", "10.1000/B"]})
    >>> rankone.merge([export]).table["title"].tolist()
    ['Bees in towns']
    """

    records: int
    duplicates: int
    sources: dict[str, int]
    added: int
    removed: list[Removal]
    doubtful: list[Pair]
    table: pd.DataFrame = field(metadata=HIDDEN)
    out: Path | None = field(metadata=HIDDEN)


def merge(
    paths: Any,
    *,
    out: Place | None = None,
    restore: Sequence[int] = (),
    same: tuple[str, str] | None = None,
    different: tuple[str, str] | None = None,
    force: bool = False,
    **options: Any,
) -> Merge:
    """Join reference exports, keep the fullest copy of each paper, and carry over any earlier decisions.

    Parameters
    ----------
    paths : the exports, as paths or frames
    out : the review's table. If `merge` has made it before, only what is new is added, and the rest stays.
    restore : entries of `removed`, each of which gets a row of its own again
    same, different : two ids, which are one paper, or are not
    force : replace an `out` that is not a review
    **options : how to read the exports, as for `read_table`

    Examples
    --------
    >>> import pandas as pd, rankone
    >>> first = pd.DataFrame({"Title": ["Bees in the gardens of towns"], "Year": [2020], "Authors": ["Oak, A."]})
    >>> second = pd.DataFrame({"TI": ["Bees in the Gardens of Towns."], "PY": [2020], "AU": ["Oak A"]})
    >>> result = rankone.merge([first, second])
    >>> result.records, result.duplicates
    (1, 1)
    """
    sources = [paths] if isinstance(paths, str | os.PathLike | pd.DataFrame) else list(paths)
    path = None if out is None else Path(out).expanduser()
    is_review = path is not None and path.is_file() and entries_path(path).is_file()
    decisions = [name for name, value in {"restore": restore, "same": same, "different": different}.items() if value]
    if decisions and not is_review:
        raise OptionError(decisions[0], "{option} needs a review that merge has made, as {out=}.")
    if not sources and not is_review:
        raise InputError("Name at least one export.")
    exports = _named(sources, path if is_review else None)
    if path is not None and not is_review:
        checked_output(path, *(source for source in exports.values() if isinstance(source, Path)))
        check_writable(path)
        check_replaceable(path, lambda _: False, f"a review with its {entries_path(path).name}", force=force)
    notes = Notes()
    reading = Options.of(options).reading
    offered = [entry for name, source in exports.items() for entry in _read(source, name, reading, notes)]
    for ids, is_same in ((same, True), (different, False)):
        if ids and path:
            settle_pair(path, ReadOptions(), ids, is_same=is_same)
    with editing(path, ReadOptions()) if path and is_review else nullcontext(Review([], [])) as review:
        n_rows = len(review.rows)
        before = [dict(entry) for entry in review.entries]
        with progress.stage("Looking for duplicates"):
            notes.add(add_entries(review, offered) if offered else [])
        notes.add([PutBack(number, put_back(review, number)) for number in restore])
        if path and review.entries != before:
            review.save(path)
    return _result(review, len(review.rows) - n_rows, path, notes)


def _named(sources: Iterable[Any], review: Path | None) -> dict[str, Any]:
    """Name each export by its file, with its folder if two have one name. The review's own files are no exports."""
    listed = [Path(source).expanduser() if isinstance(source, str | os.PathLike) else source for source in sources]
    passed_over = {review.resolve(), entries_path(review).resolve()} if review else set()
    files = {source.resolve(): source for source in listed if isinstance(source, Path)}
    n_named = Counter(file.name for file in files.values())
    named = {}
    for place, source in enumerate(listed, 1):
        if not isinstance(source, Path):
            named[f"table {place}"] = source
        elif source.resolve() not in passed_over:
            file = files[source.resolve()]
            named[file.as_posix() if n_named[file.name] > 1 else file.name] = file
    return named


def _read(source: Any, name: str, options: ReadOptions, notes: Notes) -> list[Row]:
    with naming(source if isinstance(source, Path) else None):
        table = open_table(source, options)
        entries = entries_of(table, name)
    for note in table.notes:
        vars(note)["source"] = name
    notes.add(table.notes)
    return entries


def _result(review: Review, n_added: int, out: Path | None, notes: Notes) -> Merge:
    frame = review.frame()
    removed = [Removal.of(entry) for entry in review.entries if entry["removed_as"]]
    return Merge(
        records=len(frame),
        duplicates=len(removed),
        sources=dict(Counter(entry["source"] for entry in review.entries)),
        added=n_added,
        removed=removed,
        doubtful=[pair for pair in pairs_in(open_table(frame, ReadOptions())) if not pair.is_settled],
        table=frame,
        out=out,
        notes=list(notes),
        row_offset=FIRST_ROW,
    )
