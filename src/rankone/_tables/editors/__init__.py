"""Change single cells of a user's file, and leave the rest as it was."""

from rankone._tables.editors.base import Editor
from rankone._tables.editors.copy import CopyEditor
from rankone._tables.editors.parquet import parquet_editor
from rankone._tables.editors.text import DelimitedEditor, JsonLinesEditor, LabelLineEditor, RisEditor
from rankone._tables.table import COMPRESSED_SUFFIXES, Table


def open_editor(table: Table, original: bytes) -> Editor:
    """Choose the editor for a table that was read from these bytes."""
    if table.path and table.path.suffix.lower() in COMPRESSED_SUFFIXES and not table.options.labels:
        suffix = {"ris": ".ris", "json lines": ".jsonl"}.get(table.form, ".csv")
        return CopyEditor(table, original, "it is compressed", suffix)
    if table.label_lines is not None:
        return LabelLineEditor(table, original)
    if table.form == "workbook":
        from rankone._tables.editors.workbook import workbook_editor

        return workbook_editor(table, original)
    if table.form == "parquet":
        return parquet_editor(table, original)
    if table.form == "ris":
        return RisEditor(table, original)
    if table.form == "json lines":
        return JsonLinesEditor(table, original)
    if table.form == "statistical":
        return CopyEditor(table, original, "rankone does not write this kind of file", ".csv")
    if table.form == "spaced":
        return CopyEditor(table, original, "cells between spaces cannot be empty or hold a space", ".csv")
    if not table.header_row:
        return CopyEditor(table, original, "it has no header to name new columns in", ".csv")
    return DelimitedEditor(table, original)
