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

from rankone import _progress
from rankone._files import replacing
from rankone._matrix.threads import blocks
from rankone._tables import kinds
from rankone._tables.folder.folder import Folder
from rankone._tables.folder.parser import Parser
from rankone._tables.folder.pieces import PIECE_CELLS, Piece
from rankone._tables.predictions import Gaps, Predictor
from rankone._tables.table import PARQUET_SUFFIXES, WORKBOOK_SUFFIXES
from rankone._tables.write import csv_text

TEXT_SUFFIXES = (".csv", ".tsv", ".txt")
# Pieces that are on their way to one file, and so in this process together.
PIECES_AT_ONCE = 2
REMOVAL_TRIES = 50


def is_one_file(out: Path) -> bool:
    if out.suffix.lower() in WORKBOOK_SUFFIXES:
        raise ValueError(f"{out}: a folder's predictions are written as Parquet or CSV.")
    return not out.is_dir() and (out.exists() or out.suffix.lower() in (*TEXT_SUFFIXES, *PARQUET_SUFFIXES))


def write_predictions(predictor: Predictor, folder: Folder, out: Path | BinaryIO) -> list[str]:
    """To a stream as CSV, to one file, or to a new folder that the workers fill. Returns the notes."""
    job = _Job.of(predictor, folder)
    if not isinstance(out, Path):
        gaps = _streamed(folder, partial(job.text, ",", folder.pieces[0].first), out.write)
    elif not is_one_file(out):
        gaps = _to_folder(folder, job, out.resolve())
    else:
        with replacing(out) as stream:
            if out.suffix.lower() in PARQUET_SUFFIXES:
                gaps = _to_parquet(folder, job, stream)
            else:
                sep = "\t" if out.suffix.lower() == ".tsv" else ","
                gaps = _streamed(folder, partial(job.text, sep, folder.pieces[0].first), stream.write)
    return folder.header.notes + predictor.notes(gaps)


@dataclass(frozen=True)
class _Job:
    """`parser` reads the needed columns, under the folder's own spellings."""

    predictor: Predictor
    parser: Parser

    @classmethod
    def of(cls, predictor: Predictor, folder: Folder) -> "_Job":
        own = predictor.own_names(folder.header)
        folder.require(own.values())
        sample = folder.take(folder.drawn_numbers(), list(own.values())).frame
        parser = Parser.of({own[name]: kind for name, kind in predictor.needs.items()}, folder.header.options, sample)
        for name, kind in predictor.needs.items():
            if kind == kinds.NUMBER:
                predictor.check_percentages(name, sample[own[name]], parser.column(sample[own[name]]))
        return cls(predictor, parser)

    def _added(self, piece: Piece) -> tuple[Any, pd.DataFrame, Gaps]:
        stored, names, encoder = (
            piece.stored(list(piece.layout.sources)),
            list(self.parser.kinds),
            self.predictor.encoder,
        )
        frame = piece.layout.frame(stored.select(piece.layout.schema_of(names).names), piece.numbers(), names)
        rows = self.parser(frame).set_axis(list(self.predictor.needs), axis=1)
        size = PIECE_CELLS // len(encoder.fill_ if encoder else names)
        added, gaps = zip(*(self.predictor(rows.iloc[block]) for block in blocks(len(rows), size)), strict=True)
        return stored, pd.concat(added), sum(gaps[1:], gaps[0])

    def stored(self, piece: Piece) -> tuple[list[Any], Gaps]:
        stored, added, gaps = self._added(piece)
        for name, column in added.items():
            stored = stored.append_column(name, pa.array(column))
        return [stored], gaps

    def text(self, sep: str, first: int, piece: Piece) -> tuple[list[bytes], Gaps]:
        stored, added, gaps = self._added(piece)
        typed = piece.layout.frame(stored, piece.numbers(), list(piece.layout.sources), as_typed=True)
        return [csv_text(pd.concat([typed, added], axis=1), sep=sep, header=piece.first == first).encode()], gaps

    def saved(self, draft: Path, digits: int, piece: Piece) -> Gaps:
        if not draft.is_dir():
            raise ValueError(f"a worker cannot see {draft.parent}, where it must write.")
        (stored,), gaps = self.stored(piece)
        with replacing(draft / f"rows-{piece.first:0{digits}}.parquet") as stream:
            pq.write_table(stored, stream)
        return gaps


def _streamed(folder: Folder, task: Callable[[Piece], Any], write: Callable[[Any], Any]) -> Gaps:
    def written() -> Iterator[Gaps]:
        for batch in blocks(len(folder.pieces), PIECES_AT_ONCE):
            outputs, gaps = folder.reduce(task, only=range(batch.start, batch.stop))
            for output in outputs:
                write(output)
            _progress.advance(len(outputs) / len(folder.pieces))
            yield gaps

    batches = written()
    return sum(batches, next(batches))


def _to_parquet(folder: Folder, job: _Job, stream: BinaryIO) -> Gaps:
    writers: list[Any] = []
    with ExitStack() as closing:

        def write(stored: Any) -> None:
            writers[:] = writers or [closing.enter_context(pq.ParquetWriter(stream, stored.schema))]
            writers[0].write_table(stored)

        return _streamed(folder, job.stored, write)


def _to_folder(folder: Folder, job: _Job, out: Path) -> Gaps:
    """The folder appears only when it is complete."""
    (draft := out.with_name(f".{out.name[:80]}.{uuid.uuid4().hex[:8]}.tmp")).mkdir()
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
