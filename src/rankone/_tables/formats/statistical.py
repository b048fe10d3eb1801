"""Files from statistical packages: Weka's ARFF, and those of SPSS, Stata and SAS."""

import re
from importlib.util import find_spec
from pathlib import Path

import pandas as pd

from rankone._core.extras import install_command
from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.layout import typed_table
from rankone._tables.options import ReadOptions
from rankone._tables.table import MAX_CELLS, Table

# The name of each one's reader.
STATISTICAL_SUFFIXES = {
    ".sav": "sav",
    ".zsav": "sav",
    ".por": "por",
    ".dta": "dta",
    ".sas7bdat": "sas7bdat",
    ".xpt": "xport",
}


def read_arff(path: Path, text: str, options: ReadOptions) -> Table:
    import arff

    # The library takes no date attributes. As text, they are recognised like any other dates.
    text = re.sub(r"(?im)^(\s*@attribute\s+(?:'[^']*'|\"[^\"]*\"|\S+)\s+)date\b.*$", r"\1string", text)
    text = text.replace("\r\n", "\n")
    # Start each @keyword at the margin, with one space after it.
    text = re.sub(r"(?im)^\s*(@\w+)\s+(?=\S)(?<!\n)", r"\1 ", text)
    try:
        found = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError("this is not an ARFF file, or it is damaged: {cause}", cause=error) from None
    names, kinds = zip(*found["attributes"], strict=True)
    body = pd.DataFrame(found["data"], columns=range(len(names)))
    nominal = {place: "category" for place, kind in enumerate(kinds) if isinstance(kind, list)}
    return typed_table(path, names, body.astype(nominal), options)


def read_statistical(path: Path, options: ReadOptions) -> Table:
    """Read a file from SPSS, Stata or SAS.

    A value that the file declares as missing is a gap. Codes become their labels, if each has one.
    """
    if not find_spec("pyreadstat"):
        template = "SPSS, Stata and SAS files are read with pyreadstat, which is not installed. Run: {command}"
        raise InputError(template, command=install_command("stats"))
    import pyreadstat

    suffix = path.suffix.lower()
    read = getattr(pyreadstat, f"read_{STATISTICAL_SUFFIXES[suffix]}")
    encoding_option = {} if options.encoding == "utf-8" or suffix == ".por" else {"encoding": options.encoding}
    try:
        metadata = read(str(path.resolve(strict=True)), metadataonly=True, **encoding_option)[1]
        n_cells = (metadata.number_rows or 0) * metadata.number_columns
        if n_cells > MAX_CELLS:
            raise InputError(f"the file holds {n_cells:,} cells; the limit is {MAX_CELLS:,}.")
        body, metadata = read(str(path), **encoding_option)
        # SAS keeps value labels in a catalogue beside the data.
        for catalogue in (path.with_suffix(".sas7bcat"), path.with_name("formats.sas7bcat")):
            if suffix == ".sas7bdat" and catalogue.is_file() and not metadata.variable_value_labels:
                formats = pyreadstat.read_sas7bcat(str(catalogue), **encoding_option)[1].value_labels
                metadata.variable_value_labels = {
                    name: formats[format_name]
                    for name, format_name in metadata.variable_to_label.items()
                    if format_name in formats
                }
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, UnicodeDecodeError) as error:
        template = "this is not a {suffix} file, or it is damaged or needs {encoding=}: {cause}"
        raise InputError(template, suffix=path.suffix, cause=error) from None
    for name, cells in body.items():
        labels = metadata.variable_value_labels.get(name, {})
        if labels and cells.dropna().isin([*labels, ""]).all():
            body[name] = cells.map(labels).astype("category")
        elif cells.dtype.kind == "f" and cells.abs().max() < 1e15 and not (cells.dropna() % 1).any():
            body[name] = cells.astype("Int64")
    return typed_table(path, list(body.columns), body, options)


class Arff(Format):
    suffixes = (".arff",)
    holds_types = True

    def read(self, source: Source) -> Table:
        return read_arff(source.path, source.text, source.options)


class Statistical(Format):
    suffixes = tuple(STATISTICAL_SUFFIXES)
    holds_types = True

    def claims(self, source: Source) -> bool:
        return source.path.suffix.lower() in self.suffixes

    def read(self, source: Source) -> Table:
        return read_statistical(source.path, source.options)


ARFF = Arff()
STATISTICAL = Statistical()
