"""A folder's rows with a model's predictions, written piece by piece."""

import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from rankone._core import progress
from rankone._core.files import replacing
from rankone._core.matrix.threads import blocks
from rankone._core.messages import InputError, Note
from rankone._distributed.folder.folder import Folder
from rankone._distributed.folder.pieces import PIECE_CELLS, Piece
from rankone._evaluation.predictions import Gaps, Predictor
from rankone._features.columns.base import Column
from rankone._features.columns.reading import parse_all
from rankone._tables.formats.delimited import csv_text
from rankone._tables.table import JSON_LINES_SUFFIXES, PARQUET_SUFFIXES, WORKBOOK_SUFFIXES

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
# Pieces that are on their way to one file, and so in this process together.
PIECES_AT_ONCE = 2
REMOVAL_TRIES = 50


def is_one_file(out: Path) -> bool:
    """Say whether `out` names one file, and not a folder. Refuse a workbook."""
    if out.suffix.lower() in WORKBOOK_SUFFIXES:
        raise InputError("a folder's predictions are written as Parquet or CSV.", source=out)
    return not out.is_dir() and (out.exists() or out.suffix.lower() in (*TEXT_SUFFIXES, *PARQUET_SUFFIXES))


def write_predictions(predictor: Predictor, folder: Folder, out: Path | BinaryIO) -> list[Note]:
    """Write the predictions to a stream as CSV, to one file, or to a new folder that the workers fill.

    Return the notes.
    """
    if isinstance(out, Path) and out.suffix.lower() in (".ris", *JSON_LINES_SUFFIXES):
        raise InputError("a folder's predictions are written as CSV or Parquet.", source=out)
    job = _Job.of(predictor, folder)
    if not isinstance(out, Path):
        gaps = _write_in_order(folder, partial(job.text, ",", folder.pieces[0].first), out.write)
    elif not is_one_file(out):
        gaps = _to_folder(folder, job, out.resolve())
    else:
        with replacing(out) as stream:
            if out.suffix.lower() in PARQUET_SUFFIXES:
                gaps = _to_parquet(folder, job, stream)
            else:
                sep = "\t" if out.suffix.lower() == ".tsv" else ","
                gaps = _write_in_order(folder, partial(job.text, sep, folder.pieces[0].first), stream.write)
    return folder.header.notes + job.guesses + predictor.notes(gaps)


@dataclass(frozen=True)
class _Job:
    """What a worker needs to predict a piece.

    `columns` say how to read those that are needed, under the folder's own spellings.
    """

    predictor: Predictor
    columns: list[Column]
    guesses: list[Note]

    @classmethod
    def of(cls, predictor: Predictor, folder: Folder) -> "_Job":
        names = predictor.needed_names(folder.header)
        folder.require(names)
        sample = folder.take(folder.drawn_numbers(), names)
        columns = predictor.settled(sample)
        return cls(predictor, columns, predictor.guesses(columns, sample))

    def _predict(self, piece: Piece) -> tuple[Any, pd.DataFrame, Gaps]:
        """Give a piece's stored rows, the columns of predictions to add, and the gaps that were met."""
        stored = piece.stored(list(piece.layout.sources))
        names = [column.name for column in self.columns]
        frame = piece.layout.frame(stored.select(piece.layout.schema_of(names).names), piece.numbers(), names)
        size = PIECE_CELLS // self.predictor.dense_width
        parts = (self.predictor(parse_all(self.columns, frame.iloc[block])) for block in blocks(len(frame), size))
        added, gaps = zip(*parts, strict=True)
        return stored, pd.concat(added), sum(gaps[1:], gaps[0])

    def stored(self, piece: Piece) -> tuple[list[Any], Gaps]:
        """Give a piece's rows with their predictions, as an Arrow table."""
        stored, added, gaps = self._predict(piece)
        for name, column in added.items():
            stored = stored.append_column(name, pa.array(column))
        return [stored], gaps

    def text(self, sep: str, first: int, piece: Piece) -> tuple[list[bytes], Gaps]:
        """Give a piece's rows with their predictions, as CSV. The piece that starts at row `first` has the header."""
        stored, added, gaps = self._predict(piece)
        typed = piece.layout.frame(stored, piece.numbers(), list(piece.layout.sources))
        return [csv_text(pd.concat([typed, added], axis=1), sep=sep, header=piece.first == first).encode()], gaps

    def saved(self, draft: Path, digits: int, piece: Piece) -> Gaps:
        """Write a piece's rows with their predictions to a file of its own, in the folder `draft`."""
        if not draft.is_dir():
            raise InputError("a worker cannot see {folder}, where it must write.", folder=draft.parent)
        (stored,), gaps = self.stored(piece)
        with replacing(draft / f"rows-{piece.first:0{digits}}.parquet") as stream:
            pq.write_table(stored, stream)
        return gaps


def _write_in_order(folder: Folder, task: Callable[[Piece], Any], write: Callable[[Any], Any]) -> Gaps:
    """Run `task` on a few pieces at a time, and `write` its outputs in order. Return the sum of the gaps."""

    def written() -> Iterator[Gaps]:
        for batch in blocks(len(folder.pieces), PIECES_AT_ONCE):
            outputs, gaps = folder.reduce(task, only=range(batch.start, batch.stop))
            for output in outputs:
                write(output)
            progress.advance(len(outputs) / len(folder.pieces))
            yield gaps

    batches = written()
    return sum(batches, next(batches))


def _to_parquet(folder: Folder, job: _Job, stream: BinaryIO) -> Gaps:
    writer: Any = None
    with ExitStack() as closing:

        def write(stored: Any) -> None:
            nonlocal writer
            # The schema is known only once the first piece arrives.
            if writer is None:
                writer = closing.enter_context(pq.ParquetWriter(stream, stored.schema))
            writer.write_table(stored)

        return _write_in_order(folder, job.stored, write)


def _to_folder(folder: Folder, job: _Job, out: Path) -> Gaps:
    """Have the workers write their predictions to a new folder. The folder appears only when it is complete."""
    draft = out.with_name(f".{out.name[:80]}.{uuid.uuid4().hex[:8]}.tmp")
    draft.mkdir()
    try:
        gaps: Gaps = folder.reduce(partial(job.saved, draft, len(str(folder.pieces[-1].first))))
        draft.replace(out)
    finally:
        # After an error, tasks that are still running can add files until the folder is gone.
        for _ in range(REMOVAL_TRIES):
            if not draft.exists():
                break
            shutil.rmtree(draft, ignore_errors=True)
    return gaps
