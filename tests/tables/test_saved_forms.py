"""A table as people save it gives the clean table's numbers, or an error that names the cause."""

import csv
import re
import unicodedata

import numpy as np
import pandas as pd
import pytest

from rankone._evaluation.study.dataset import labelled_dataset
from rankone._tables.cells.numbers import read_number
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table
from rankone._targets.reading import read_target
from rankone._ui.cli.terminal import in_words

from samples import clinic

CLEAN = clinic().to_csv(index=False)
HEADER, *LINES = CLEAN.splitlines(keepends=True)


def read(tmp_path, content, choices=None, **options):
    path = tmp_path / "t.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    table = open_table(path, ReadOptions(**options), ["outcome"])
    target = read_target(table.frame[table.column("outcome", "target")], table.options, None)
    return labelled_dataset(table, target, choices or ColumnChoices(), None)


def changed(name, change, **options):
    table = clinic()
    table[name] = table[name].map(change, na_action="ignore")
    return table.to_csv(index=False, **options)


def with_cell(row, name, typed):
    table = clinic().astype(object)
    table.loc[row - 2, name] = typed
    return table.to_csv(index=False)


def dated(pattern):
    return changed("seen", lambda day: pd.Timestamp(day).strftime(pattern))


SAME = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "Excel's Unicode text": clinic().to_csv(index=False, sep="\t", lineterminator="\r\n").encode("utf-16"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "decomposed accents": unicodedata.normalize("NFD", CLEAN[:900]) + CLEAN[900:],
    "semicolons and decimal commas": clinic().to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": clinic().to_csv(index=False, decimal=","),
    "all quoted": clinic().to_csv(index=False, quoting=csv.QUOTE_ALL),
    "pandas index": clinic().to_csv(),
    "spaces": CLEAN.replace(",", " , "),
    "titles": "Study of outcome; first wave\nTarget,outcome\n\n" + CLEAN,
    "sep line": "sep=;\n" + clinic().to_csv(index=False, sep=";"),
    "empty rows and columns": "".join(f",{line[:-1]},,\n" for line in [HEADER, *LINES]) + ",,,\n  \n",
    "short rows": CLEAN.replace(",\n", "\n"),
    "header twice": "".join([HEADER, *LINES[:9], HEADER, *LINES[9:]]),
    "total row": CLEAN + "Total,1,2,3,,,58\n",
    "upper-case header": HEADER.upper() + "".join(LINES),
    "label spellings": CLEAN.replace(",well\n", ", WELL \n", 3),
    "missing spellings": clinic().to_csv(index=False, na_rep="-").replace(",\n", ",N/A\n"),
    "currency": changed("income", "${:,.2f}".format),
    "thousands points": changed(
        "income", lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "."), sep=";", decimal=","
    ),
    "percent": changed("change", "{:.0%}".format),
    "brackets": changed("change", lambda v: f"({-v})" if v < 0 else v),
    "day first": dated("%d/%m/%Y"),
    "month first": dated("%m/%d/%y"),
    "month names": dated("%d %b %Y"),
}


@pytest.mark.parametrize("form", SAME)
def test_the_same_numbers(tmp_path, form):
    clean, data = read(tmp_path, CLEAN), read(tmp_path, SAME[form])
    np.testing.assert_allclose(data.features.X, clean.features.X, atol=1e-12)
    np.testing.assert_array_equal(data.target.values, clean.target.values)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "the file is empty"),
        (HEADER, "no rows under"),
        (CLEAN.encode("cp1252"), "--encoding windows-1252"),
        (CLEAN.encode("utf-16-le").replace(b"\xfc", b"u"), "NUL"),
        (with_cell(9, "age", "about 40"), "row 9, column 'age': 'about 40' is not a number"),
        ("Title\n\n" + with_cell(9, "income", "#DIV/0!"), "row 11, column 'income'"),
        (with_cell(9, "income", "inf"), "row 9, column 'income': 'inf' is infinite"),
        (with_cell(9, "change", "12%"), "row 9, column 'change': '12%' is not in the units"),
        (with_cell(9, "change", "1,5"), "row 9, column 'change'"),
        (with_cell(9, "seen", "2024-02-30"), "row 9, column 'seen'.* not a date"),
        (dated("01/%m/%Y"), "--dates dmy"),
        (HEADER + LINES[0] + "1,2," + "".join(LINES[1:]), "row 3 has more cells"),
        (HEADER + "".join(LINES * 10) + "1,2," + LINES[0], "row 602 has more cells"),
        (HEADER + LINES[0] + '"' + "".join(LINES[1:]), "row 3 opens a quote"),
        (CLEAN.replace(",None", ',"None', 2), "stray quote"),
        (CLEAN.replace("income", "outcome"), "more than one column 'outcome'"),
        ('x,outcome\n"1,234",a\n"2,345",b\n12,a\n', "row 2, column 'x'.*--decimal"),
        ("x;outcome\n1.234;a\n2.345;b\n12;a\n", "row 2.*--decimal"),
        (CLEAN.replace("sick", "well"), "every label"),
        ("x,outcome\n1,a\n1,b\n1,a\n", "no column is left.*constant: 'x'"),
    ],
    ids=lambda value: value[:30] if isinstance(value, str) else "bytes",
)
def test_a_message_that_names_the_cause(tmp_path, content, cause):
    with pytest.raises(ValueError) as caught:
        read(tmp_path, content)
    assert re.search(cause, in_words(caught.value))


def test_flags_settle_what_is_ambiguous(tmp_path):
    assert "city=Zürich" in read(tmp_path, CLEAN.encode("cp1252"), encoding="cp1252").features.encoder.encoded_names_
    for mark, first in ((".", 1.234), (",", 1234)):
        assert read(tmp_path, "x;outcome\n1.234;a\n2.345;b\n12;a\n", decimal=mark).features.parsed["x"].iloc[0] == first
    assert set(read(tmp_path, dated("01/%m/%Y"), dates="dmy").features.parsed["seen"].dt.day) == {1}
    choices = ColumnChoices(keep=("id",), categorical=("age",))
    assert read(tmp_path, CLEAN, choices).features.encoder.kinds.items() >= {"id": "number", "age": "category"}.items()


def test_a_code_fence_is_not_a_row(tmp_path):
    assert len(read(tmp_path, f"```csv\n{CLEAN}```\n").table.frame) == 60


def test_none_is_a_category_and_a_line_break_does_not_shift_row_numbers(tmp_path):
    data = read(tmp_path, with_cell(3, "city", "New\nYork"))
    assert list(data.features.encoder.levels_["city"].values()) == ["New York", "None", "Zürich"]
    assert sorted(set(range(2, 62)) - set(data.row_numbers)) == [7, 52]


@pytest.mark.parametrize("text", ["1 2", "1.2.3", "10²", "--4", "1_000", "0x1F", "3-4", "(5", "1e", "."])
def test_near_numbers_are_not_numbers(text):
    assert np.isnan(read_number(text)[:2]).all()


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (b"1,2,3,4,caf\xe9,2024-01-01,well\n", "line 1202 is not utf-8"),
        (b"1,2,3,4,x,2024-01-01,well,8\n", "row 1202 has more cells"),
        (b"1,old,3,4,x,2024-01-01,well\n", "row 1202, column 'age'"),
        (b"1,2\x002,3,4,x,2024-01-01,well\n", "row 1202, column 'age'"),
    ],
)
def test_a_fault_far_down_is_named(tmp_path, line, message):
    with pytest.raises(ValueError, match=message):
        read(tmp_path, (HEADER + "".join(LINES) * 20).encode() + line)
