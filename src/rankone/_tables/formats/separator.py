"""Which character separates a text file's cells: the one that cuts its first records most evenly."""

import csv
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import pairwise
from typing import NamedTuple

from rankone._tables.table import find_columns

SEPARATORS = ",;\t|"
_BY_SUFFIX = {".tsv": "\t", ".tab": "\t"}
# A longer cell than this would be refused by the reader that makes the trial cuts.
LONGEST_CELL = 100_000


class _Cut(NamedTuple):
    """What speaks for a separator, from the weightiest."""

    names_a_column: bool
    is_even: bool
    is_not_punctuation: bool
    n_even_records: int
    is_usual: bool
    width: int


def separator_of(lines: list[str], suffix: str, expected: Sequence[str]) -> str:
    """Choose the separator for a file that starts with these lines. A header may have the `expected` names."""
    usual = _BY_SUFFIX.get(suffix, ",")
    cuts = {sep: _cut(lines, sep, usual, expected) for sep in SEPARATORS}
    usable = {sep: cut for sep, cut in cuts.items() if cut is not None}
    return max(usable, key=usable.__getitem__, default=usual)


def _cut(lines: list[str], sep: str, usual: str, expected: Sequence[str]) -> _Cut | None:
    """Try a separator. Give None if it only occurs here and there inside cells."""
    records = _records(lines, sep)
    split = [record for record in records if len(record) > 1]
    if not split:
        return None
    width, n_even = Counter(map(len, split)).most_common(1)[0]
    # In prose and in lists a mark is followed by a space, and a decimal comma stands between digits.
    pairs = [pair for record in split for pair in pairwise(record)]
    is_punctuation = sep in ",;" and all(
        after.startswith(" ") or (sep == "," and before[-1:].isdigit() and after[:1].isdigit())
        for before, after in pairs
    )
    cut = _Cut(
        names_a_column=any(any(find_columns(record, expected)) for record in split),
        is_even=n_even == len(records),
        is_not_punctuation=not is_punctuation,
        n_even_records=n_even,
        is_usual=sep == usual,
        width=width,
    )
    n_titles = records.index(split[0])
    splits_most = len(split) > (len(records) - n_titles) / 2
    is_plausible = splits_most and (n_titles == 0 or (len(split) > 1 and not is_punctuation))
    return cut if cut.names_a_column or is_plausible or (cut.is_usual and n_titles == 0) else None


def _records(lines: list[str], sep: str) -> list[list[str]]:
    """Cut the lines into records, without the blank ones. The last may be cut short, if a quote is open."""
    records = []
    with suppress(csv.Error):
        for record in csv.reader((line[:LONGEST_CELL] for line in lines), delimiter=sep):
            if "".join(record).strip() or len(record) > 1:
                records.append(record)
    is_cut_short = len(records) > 1 and "".join(lines).count('"') % 2 == 1
    return records[:-1] if is_cut_short else records
