import csv
import datetime
import io
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankone._tables.cells.guard import as_text_cell
from rankone._tables.formats.delimited import csv_text

cells = st.one_of(st.none(), st.text('a1=-+@ ,;."\t\n\r', max_size=4), st.integers(-3, 3), st.floats(-9, 9))


@given(st.lists(st.tuples(cells, cells), max_size=5), st.sampled_from(",;\t"), st.integers(1, 2))
def test_any_cells_read_back_as_they_were_with_formulas_guarded(rows, sep, width):
    frame = pd.DataFrame(rows, columns=["=a", 'b,"'], dtype=object).iloc[:, :width]
    found = list(csv.reader(io.StringIO(csv_text(frame, sep=sep), newline=""), delimiter=sep))
    lines = [frame.columns, *rows]
    assert found == [["" if cell is None else str(as_text_cell(cell)) for cell in line[:width]] for line in lines]


@pytest.mark.parametrize(("sep", "decimal"), [(",", "."), (";", ",")])
@pytest.mark.parametrize("header", [True, False])
def test_every_type_of_column_is_spelled_as_pandas_spells_it(sep, decimal, header):
    days = pd.to_datetime(["2020-01-02", None, "2021-03-04"])
    frame = pd.DataFrame(
        {
            "float": [1.0, np.nan, -1e-7],
            "wide": [1e16, 1 / 3, -np.inf],
            "single": np.array([0.1, np.nan, 3], dtype=np.float32),
            "nullable": pd.array([0.1, None, 3.0], dtype="Float64"),
            "whole": [1, -2, 3],
            "gapped": pd.array([1, None, 3], dtype="Int64"),
            "truth": [True, False, True],
            "day": days,
            "time": days + pd.Timedelta(minutes=90),
            "zoned": days.tz_localize("UTC"),
            "span": days - days[0],
            "level": pd.Categorical(["a", None, "b;c"]),
            "text": pd.array(["é", None, 'a "b"'], dtype="string"),
            "mixed": [Decimal("1.10"), datetime.date(2020, 1, 2), [1, 2]],
        }
    )
    options = {"sep": sep, "decimal": decimal, "header": header}
    assert csv_text(frame, **options) == frame.to_csv(index=False, lineterminator="\n", **options)
