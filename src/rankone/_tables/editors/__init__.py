"""Change single cells of a user's file, and leave the rest as it was."""

from rankone._tables.editors.base import Editor
from rankone._tables.editors.copy import CopyEditor
from rankone._tables.editors.parquet import parquet_editor
from rankone._tables.editors.text import DelimitedEditor, JsonLinesEditor, LabelLineEditor, RisEditor
from rankone._tables.table import COMPRESSED_SUFFIXES, Table


def open_editor(table: Table) -> Editor:
    if table.path and table.path.suffix.lower() in COMPRESSED_SUFFIXES and not table.options.labels:
        return CopyEditor(table, "it is compressed", {"ris": ".ris", "json lines": ".jsonl"}.get(table.form, ".csv"))
    if table.label_lines is not None:
        return LabelLineEditor(table)
    if table.form == "workbook":
        from rankone._tables.editors.workbook import workbook_editor

        return workbook_editor(table)
    if table.form == "parquet":
        return parquet_editor(table)
    if table.form in ("ris", "json lines"):
        return (RisEditor if table.form == "ris" else JsonLinesEditor)(table)
    if table.form == "statistical":
        return CopyEditor(table, "rankone does not write this kind of file", ".csv")
    if table.form == "spaced":
        return CopyEditor(table, "cells between spaces cannot be empty or hold a space", ".csv")
    return (
        DelimitedEditor(table)
        if table.header_row
        else CopyEditor(table, "it has no header to name new columns in", ".csv")
    )
