"""Change cells of a Parquet file. Its other columns, types, row groups, compression and metadata stay as they are."""

import json
from itertools import pairwise
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from rankone._tables.cells import tidy
from rankone._tables.cells.label_sets import members_in_list
from rankone._tables.cells.numbers import exact_number
from rankone._tables.formats.editor import Editor, UnwritableError
from rankone._tables.formats.parquet.read import open_parquet, without_views
from rankone._tables.table import FIRST_ROW, Changes, Table

# Hadoop's LZ4, for which Arrow has no name, can be read but not written. The standard LZ4 takes its place.
_WRITTEN_CODECS = {"UNCOMPRESSED": "none", "UNKNOWN": "lz4"}


def parquet_editor(table: Table, original: bytes) -> Editor:
    """Make an editor for a Parquet file. It writes to a copy if a column's stored type would change."""
    editor = ParquetEditor(table, original)
    before = open_parquet(pa.BufferReader(original))
    no_rows = pa.Table.from_batches([], before.schema_arrow)
    after = open_parquet(pa.BufferReader(_bytes_like(no_rows, before)))
    if [column.physical_type for column in before.schema] != [column.physical_type for column in after.schema]:
        editor.use_copy("some of its columns would be stored in other types", editor.path.suffix)
    return editor


class ParquetEditor(Editor):
    def content(self, changes: Changes) -> bytes:
        file = open_parquet(pa.BufferReader(self._original))
        stored = _with_nanoseconds(file, self._original)
        retyped = []
        names = [tidy(name) for name in stored.column_names]
        for name in dict.fromkeys(name for _, name in changes):
            texts = {row - FIRST_ROW: text for (row, column), text in changes.items() if column == name}
            if name in names:
                place = names.index(name)
                field = stored.field(place)
                _check_enum(field, list(filter(None, texts.values())))
                column = _with_cells(stored.column(place), texts, name)
                if column.type != field.type:
                    retyped.append(field.name)
                is_nullable = field.nullable or column.null_count > 0
                stored = stored.set_column(place, field.with_type(column.type).with_nullable(is_nullable), column)
            else:
                stored = stored.append_column(name, _with_cells(pa.nulls(len(stored)), texts, name))
        metadata = {key: value for key, value in (file.metadata.metadata or {}).items() if key != b"ARROW:schema"}
        if retyped:
            # These records of the columns' types would make their programs misread the new one.
            metadata.pop(b"org.apache.spark.sql.parquet.row.metadata", None)
            if pandas_metadata := stored.schema.pandas_metadata:
                pandas_metadata["columns"] = [
                    entry for entry in pandas_metadata["columns"] if entry["name"] not in retyped
                ]
                metadata[b"pandas"] = json.dumps(pandas_metadata)
        return _bytes_like(stored.replace_schema_metadata(metadata), file)


def _with_nanoseconds(file: Any, content: bytes) -> Any:
    """Read the file's rows. INT96 times keep their nanoseconds, unless a date is too far off to have them."""
    stored = file.read()
    if any(column.physical_type == "INT96" for column in file.schema):
        for place, fine in enumerate(pq.ParquetFile(pa.BufferReader(content)).read().columns):
            coarse = stored.column(place)
            if fine.type != coarse.type and fine.cast(coarse.type, safe=False).equals(coarse):
                stored = stored.set_column(place, stored.field(place).with_type(fine.type), fine)
    return stored


def _bytes_like(stored: Any, like: Any) -> bytes:
    """Write an Arrow table with the row groups, compression and stored types of the Parquet file `like`."""
    groups = [like.metadata.row_group(place) for place in range(like.num_row_groups)]
    codec = groups[0].column(0).compression
    columns = list(like.schema)
    sink = pa.BufferOutputStream()
    with pq.ParquetWriter(
        sink,
        stored.schema,
        compression=_WRITTEN_CODECS.get(codec, codec),
        use_deprecated_int96_timestamps=any(column.physical_type == "INT96" for column in columns),
        store_decimal_as_integer=any(
            column.converted_type == "DECIMAL" and "INT" in column.physical_type for column in columns
        ),
        write_page_checksum=True,
    ) as writer:
        starts = np.cumsum([0, *(group.num_rows for group in groups)]).tolist()
        if len(stored):
            for start, stop in pairwise(starts):
                writer.write_table(stored.slice(start, stop - start), row_group_size=max(1, stop - start))
    return bytes(sink.getvalue())


def _with_cells(column: Any, texts: dict[int, str], name: str) -> Any:
    """Give a column with these texts in its cells, by position, each turned into the column's type."""
    cells = column.to_pylist()
    kind = column.type
    if pa.types.is_list(kind) or pa.types.is_large_list(kind):
        return _with_lists(column, texts, name)
    # Only NaN differs from itself.
    is_empty = all(cell is None or cell != cell for cell in cells)
    plain_kind = kind.value_type if pa.types.is_dictionary(kind) else kind
    holds_numbers = pa.types.is_floating(kind) or pa.types.is_integer(kind)
    for place, text in texts.items():
        number = exact_number(text, None) if text and holds_numbers else None
        try:
            cells[place] = (
                pa.scalar((str(text) or None) if number is None else number).cast(without_views(plain_kind)).as_py()
            )
        except pa.ArrowException:
            if not is_empty:
                raise UnwritableError(
                    "The column {name!r} holds {kind} values, and {text!r} is not one.",
                    name=name,
                    kind=plain_kind,
                    text=text,
                ) from None
            # A column with nothing in it has a type only by accident.
            return pa.array([str(texts.get(row, "")) or None for row in range(len(cells))], pa.string())
    if not pa.types.is_dictionary(kind):
        return pa.array(cells, kind)
    # The categories keep their order, and a new one goes last.
    known = [value for chunk in column.chunks for value in chunk.dictionary.to_pylist()]
    values = pa.array(list(dict.fromkeys([*known, *(cell for cell in cells if cell is not None)])), plain_kind)
    codes = pc.index_in(pa.array(cells, plain_kind), values).cast(kind.index_type)
    return pa.DictionaryArray.from_arrays(codes, values, ordered=kind.ordered)


def _with_lists(column: Any, texts: dict[int, str], name: str) -> Any:
    """Do the same for a column that has each row's labels in a list."""
    cells = column.to_pylist()
    kind = column.type.value_type
    lists = {place: members_in_list(text) for place, text in texts.items()}
    known = [label for cell in cells for label in cell or ()][:1]
    new = [label for members in lists.values() for label in members or ()]
    labels = _with_cells(pa.chunked_array([pa.array([None] * len(new) + known, kind)]), dict(enumerate(new)), name)
    typed = dict(zip(new, labels.to_pylist(), strict=False))
    for place, members in lists.items():
        cells[place] = members and [typed[label] for label in members]
    return pa.array(cells, column.type if labels.type == kind else pa.list_(labels.type))


def _check_enum(field: Any, texts: list[str]) -> None:
    """Refuse a text that a Polars Enum column cannot hold.

    Polars lists an Enum's values beside the column, as length;value, and reads any other as null.
    """
    for key, listed in (field.metadata or {}).items():
        if not key.startswith(b"_PL_ENUM_VALUES"):
            continue
        values = set()
        rest = listed
        while rest:
            length, _, rest = rest.partition(b";")
            values.add(rest[: int(length)].decode())
            rest = rest[int(length) :]
        strays = [text for text in texts if text not in values]
        if strays:
            raise UnwritableError(
                "The column {name!r} is an Enum, and {text!r} is not one of its values.",
                name=field.name,
                text=strays[0],
            )
