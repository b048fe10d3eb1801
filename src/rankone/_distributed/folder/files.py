"""Which files a folder holds, the columns that they share, and runs of their row groups."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote

import pyarrow as pa

from rankone._core.messages import InputError, Note
from rankone._tables.formats.parquet.read import is_unnamed_index, open_parquet
from rankone._tables.notes import FilesPassedOver
from rankone._tables.table import PARQUET_SUFFIXES

# Hive and Athena write files with no suffix.
_SUFFIXES = (*PARQUET_SUFFIXES, ".parq", "")
_TABLE_LOGS = {"Delta Lake": "_delta_log", "Hudi": ".hoodie", "Iceberg": "metadata/*.metadata.json*"}


@dataclass(frozen=True)
class File:
    """One Parquet file of a folder. `keys` are the columns that its folders' names give, as in year=2024."""

    path: Path
    name: str
    keys: dict[str, str | None]

    def read(self, schema: Any, groups: Sequence[int]) -> Any:
        with self.opened() as file:
            held = sorted(set(schema.names) & set(file.schema_arrow.names))
            return self.conformed(file.read_row_groups(groups, held, use_threads=False), schema)

    def conformed(self, stored: Any, schema: Any) -> Any:
        """Give rows of this file the folder's schema. A column that it lacks comes from `keys`, or is null."""
        stored.validate(full=True)
        held = set(stored.column_names)
        columns = [
            stored[field.name].cast(field.type)
            if field.name in held
            else pa.repeat(pa.scalar(self.keys.get(field.name)), stored.num_rows).cast(field.type)
            for field in schema
        ]
        return pa.Table.from_arrays(columns, schema=schema)

    @contextmanager
    def opened(self) -> Iterator[Any]:
        if not self.path.is_file():
            raise InputError("{file} is not found. Every worker must see it as {path}.", file=self.name, path=self.path)
        with pa.OSFile(os.fspath(self.path)) as stream:
            try:
                yield open_parquet(stream)
            except pa.ArrowMemoryError:
                raise
            except (pa.ArrowException, OSError) as error:
                raise InputError(
                    "{file} is not a Parquet file, or it is damaged: {cause}", file=self.name, cause=str(error)
                ) from None


@dataclass(frozen=True)
class Footer:
    """What a file says of itself: its columns, and each row group's rows and unpacked bytes."""

    file: File
    schema: Any
    lengths: list[int]
    n_bytes: int


def read_footers(folder: Path) -> tuple[list[Footer], list[Note]]:
    """Read the files' footers in natural order, so that part.2 comes before part.10.

    Also note the files that are passed over.
    """
    names = []
    for above in folder.resolve().parents[:3]:
        _refuse_versioned(above, folder.resolve())
    for parent, folders, files in os.walk(folder, onerror=_raise, followlinks=True):
        _refuse_versioned(Path(parent))
        folders[:] = [name for name in folders if _is_data(name) or (name[0] == "_" and "=" in name)]
        names += [(Path(parent) / name).relative_to(folder) for name in files if _is_data(name)]
    names.sort(key=_natural_key)
    footers = [_footer(folder, name) for name in names if name.suffix.lower() in _SUFFIXES]
    if not footers:
        raise InputError("this folder holds no Parquet files. For a table of another kind, name its file.")
    others = [name.as_posix() for name in names if name.suffix.lower() not in _SUFFIXES]
    notes: list[Note] = [FilesPassedOver(others)] if others else []
    return footers, notes


def _refuse_versioned(root: Path, inside: Path | None = None) -> None:
    """Refuse a Delta Lake, Hudi or Iceberg table at `root`, or a folder of data `inside` one.

    Such a table keeps the files of its earlier versions, and only its log says which are live.
    """
    is_part = inside is None or all("=" in part or part == "data" for part in inside.relative_to(root).parts)
    for name, pattern in _TABLE_LOGS.items():
        if is_part and any(root.glob(pattern)):
            template = "this table is in {name} format, whose files keep old rows. Export it as plain Parquet."
            raise InputError(template, name=name)


def _raise(error: OSError) -> None:
    raise error


def _is_data(name: str) -> bool:
    return not name.startswith((".", "_"))


def _natural_key(name: Path) -> list[tuple[int, int, str]]:
    """Give a sort key in which runs of digits compare as numbers."""
    runs = re.split(r"(\d+)", name.as_posix())
    return [(0, int(run), "") if run.isdecimal() else (1, 0, run) for run in runs]


def _footer(folder: Path, name: Path) -> Footer:
    pairs = [map(unquote, part.split("=", 1)) for part in name.parent.parts if "=" in part]
    keys = {key: None if value == "__HIVE_DEFAULT_PARTITION__" else value for key, value in pairs}
    file = File(folder.absolute() / name, name.as_posix(), keys)
    with file.opened() as opened:
        fields = [pa.field(field.name, field.type) for field in opened.schema_arrow if not is_unnamed_index(field.name)]
        groups = [opened.metadata.row_group(place) for place in range(opened.num_row_groups)]
    fields += [pa.field(key, pa.string()) for key in keys if key not in {field.name for field in fields}]
    lengths = [group.num_rows for group in groups]
    return Footer(file, pa.schema(fields), lengths, sum(group.total_byte_size for group in groups))


def shared_schema(footers: list[Footer]) -> Any:
    """Give every column of any file, in a type that holds them all: whole numbers in one file and floats in another."""
    schema = footers[0].schema
    for footer in footers[1:]:
        if not footer.schema.equals(schema):
            try:
                schema = pa.unify_schemas(list(map(_decoded, (schema, footer.schema))), promote_options="permissive")
            except pa.ArrowException as error:
                raise InputError(
                    "the columns of {file} do not match those before it. {cause}",
                    file=footer.file.name,
                    cause=str(error),
                ) from None
    return schema


def _decoded(schema: Any) -> Any:
    """Replace each dictionary-encoded type by the type of its values."""
    return pa.schema(
        field.with_type(field.type.value_type) if pa.types.is_dictionary(field.type) else field for field in schema
    )
