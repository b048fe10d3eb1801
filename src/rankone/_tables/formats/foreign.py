"""Files that rankone does not read, which are refused by name."""

import re

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.table import Table

# Text that would pass for a table of one or two columns, and that labelling it as CSV would ruin.
_NOT_TABLES = {
    "an EndNote tagged export": re.compile(r"\s*%0 \w"),
    "XML or a web page": re.compile(r"(?i)\s*<(\?xml|!doctype|html|xml)\b"),
}
_ADVICE = {
    **dict.fromkeys((".xls", ".xlsb", ".ods", ".numbers"), "Save the sheet as xlsx or CSV."),
    **dict.fromkeys((".zip", ".xz", ".7z", ".tar", ".tgz", ".npz"), "Unpack the table first."),
    **dict.fromkeys(
        (".pkl", ".pickle", ".h5", ".hdf5", ".feather", ".arrow", ".rds", ".rdata", ".mat", ".db", ".sqlite", ".accdb"),
        "Export the table as CSV or Parquet.",
    ),
    **dict.fromkeys((".pdf", ".doc", ".docx"), "Copy the table into a spreadsheet, and save that."),
}


class NotATable(Format):
    def claims(self, source: Source) -> bool:
        return not source.options.sep and _kind_of(source.text) is not None

    def read(self, source: Source) -> Table:
        template = "this is {kind}, which rankone does not read. Export it as RIS or CSV."
        raise InputError(template, kind=_kind_of(source.text))


def _kind_of(text: str) -> str | None:
    return next((kind for kind, start in _NOT_TABLES.items() if start.match(text, 0, 2000)), None)


class Unread(Format):
    suffixes = tuple(_ADVICE)

    def read(self, source: Source) -> Table:
        raise InputError("{suffix} files are not read. {advice}", suffix=source.suffix, advice=_ADVICE[source.suffix])


NOT_A_TABLE = NotATable()
UNREAD = Unread()
