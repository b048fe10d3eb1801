"""The formats of table files. Each reads, edits and writes its files, and this is the only list of them."""

from __future__ import annotations

from typing import TYPE_CHECKING

from rankone._core.registry import Registry

if TYPE_CHECKING:
    from rankone._tables.formats.base import Format

# A file is offered to these from the last to the first, so a format that is added has first refusal.
FORMATS: Registry[Format] = Registry(
    {
        "delimited": "delimited.DELIMITED",
        "spaced": "headerless.SPACED",
        "libsvm": "headerless.LIBSVM",
        "not a table": "foreign.NOT_A_TABLE",
        "json lines": "json_lines.JSON_LINES",
        "json": "json_document.JSON_DOCUMENT",
        "ris": "ris.RIS",
        "bibtex": "bibtex.BIBTEX",
        "web of science": "web_of_science.WEB_OF_SCIENCE",
        "medline": "medline.MEDLINE",
        "endnote xml": "endnote_xml.ENDNOTE_XML",
        "arff": "statistical.ARFF",
        "statistical": "statistical.STATISTICAL",
        "parquet": "parquet.PARQUET",
        "workbook": "workbook.WORKBOOK",
        "numpy": "numpy_array.NUMPY_ARRAY",
        "unread": "foreign.UNREAD",
    },
    __name__,
)
