"""Choose how a table's file is changed."""

from rankone._tables.formats import FORMATS
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.headerless import LabelLineEditor
from rankone._tables.table import COMPRESSED_SUFFIXES, Table


def open_editor(table: Table, original: bytes) -> Editor:
    """Choose the editor for a table that was read from these bytes."""
    if table.options.labels:
        return LabelLineEditor(table, original)
    file_format = FORMATS[table.form]
    if table.path and table.path.suffix.lower() in COMPRESSED_SUFFIXES:
        return CopyEditor(table, original, "it is compressed", next(iter(file_format.written_suffixes), ".csv"))
    return file_format.editor(table, original)
