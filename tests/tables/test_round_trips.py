"""Whatever is in a table's cells, it comes back, and labelling changes no other cell."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from typer.testing import CliRunner

from rankone import Campaign, fit
from rankone._tables.cells.guard import as_text_cell
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table
from rankone._ui.cli.app import app

AWKWARD = [
    '"',
    ",",
    ";",
    "\t",
    "|",
    "\n",
    "\r",
    "\r\n",
    " ",
    "'",
    "\\",
    "=",
    "1",
    "NA",
    "é",
    "\x1b",
    "\u2028",
    "Total",
    "#",
]
texts = st.lists(st.sampled_from(AWKWARD) | st.characters(exclude_categories=["Cs"]), max_size=6).map("".join)
cells = st.lists(st.tuples(texts, texts), min_size=8, max_size=12)
dialects = st.fixed_dictionaries(
    {
        "delimiter": st.sampled_from(",;\t|"),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "lineterminator": st.just("\r\n"),
    }
)


def rows_of(pairs):
    """Text on either side of a number and a label, which the last rows lack."""
    body = [[one, str(k * k), "ab"[k % 2] if k < 6 else "", other] for k, (one, other) in enumerate(pairs)]
    return [["first", "x", "y", "last"], *body]


def write(path, rows, dialect):
    with path.open("w", newline="", encoding="utf-8") as stream:
        csv.writer(stream, **dialect).writerows(rows)


@settings(max_examples=300)
@given(cells, dialects)
@pytest.mark.slow
def test_what_csv_writer_writes_is_read_cell_for_cell(pairs, dialect):
    with tempfile.TemporaryDirectory() as folder:
        write(path := Path(folder, "t.csv"), rows := rows_of(pairs), dialect)
        table = open_table(path, ReadOptions(all_rows=True), ["y"])
    assert [list(table.frame), *table.frame.fillna("").to_numpy().tolist()] == rows


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m"
    fit(pd.DataFrame({"x": np.arange(8.0) ** 2, "y": list("aabababb")}), "y", C=1, out=path)
    return path


@pytest.mark.slow
@given(cells, dialects)
def test_predictions_have_the_inputs_rows(model, pairs, dialect):
    write(path := model.with_name("t.csv"), rows := rows_of(pairs), dialect)
    printed = CliRunner().invoke(app, ["predict", str(model), str(path), "--all-rows"], catch_exceptions=False)
    found = list(csv.reader(io.StringIO(printed.stdout_bytes.decode(), newline="")))
    assert [row[:4] for row in found] == [list(map(as_text_cell, row)) for row in rows]


def read_sheet(path):
    return [[cell or "" for cell in row] for row in openpyxl.load_workbook(path).active.iter_rows(values_only=True)]


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@given(pairs=cells, dialect=dialects)
@pytest.mark.slow
def test_labelling_changes_no_other_cell(suffix, pairs, dialect):
    readers = {
        "csv": lambda path: list(csv.reader(io.StringIO(path.read_bytes().decode(), newline=""), **dialect)),
        "xlsx": read_sheet,
        "parquet": lambda path: [
            (table := pq.read_table(path)).column_names,
            *([cell or "" for cell in row.values()] for row in table.to_pylist()),
        ],
    }
    with tempfile.TemporaryDirectory() as folder:
        path, (header, *body) = Path(folder, f"t.{suffix}"), rows_of(pairs)
        if suffix == "csv":
            write(path, [header, *body], dialect)
        elif suffix == "xlsx":
            with pd.ExcelWriter(path, "xlsxwriter", engine_kwargs={"options": {"strings_to_formulas": False}}) as book:
                pd.DataFrame(body, columns=header).to_excel(book, index=False)
        else:
            pq.write_table(pa.table(list(zip(*body, strict=True)), names=header), path)
        expected = [[*row, ""] for row in readers[suffix](path)]
        campaign = Campaign(path, "y", drop=["first", "last"], all_rows=True)
        campaign.tell(6, 'c "d", e;')
        campaign.skip(7)
        expected[0][-1], expected[7][2], expected[8][-1] = "rankone_state", 'c "d", e;', "skipped"
        assert readers[suffix](path) == expected
