"""Workbooks, Parquet, LIBSVM and .dat files give the CSV's result, and keep their own form when labelled."""

import datetime
import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from rankone._tables.formats import headerless
from rankone._tables.formats.workbook import read as workbook
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table

from samples import clinic

OUTCOME = ("--target", "outcome")


def typed(n_labels=60):
    table = clinic()
    return table.assign(
        seen=pd.to_datetime(table.seen), outcome=table.outcome.where((table.outcome != "") & (table.index < n_labels))
    )


def numbers():
    rng = np.random.default_rng(1)
    X = rng.normal(size=(40, 4)).round(3) * (rng.random((40, 4)) < 0.7)
    X[3] = 0
    y = np.where(X[:, 0] + rng.normal(size=40) > 0, 1, -1)
    pd.DataFrame(X, columns=["x1", "x2", "x3", "x4"]).assign(label=y).to_csv("clean.csv", index=False)
    dump_svmlight_file(X, y, "sparse", zero_based=False)
    np.savetxt("x.dat", X, fmt="%16.7e")
    np.savetxt("y.dat", y, fmt="%16.7e")
    return X, y


def record(rankone, *args, **kwargs):
    return json.loads(rankone(*args, "--json", **kwargs).stdout)


def assert_same_fit(found, clean):
    assert (found["rows"], found["columns"]) == (clean["rows"], clean["columns"])
    assert found["loo"]["confusion"] == clean["loo"]["confusion"]
    assert found["loo"]["mean_loss"] == pytest.approx(clean["loo"]["mean_loss"], rel=1e-9)


def excel_like(path, table, *, chart=False, first_row=0):
    """A workbook with shared strings, a style, a second sheet and a formula with its saved result."""
    with xlsxwriter.Workbook(path, {"default_date_format": "dd/mm/yyyy", "strings_to_formulas": False}) as book:
        book.add_worksheet("Read me").write_formula("A1", "=1+2", None, 3)
        sheet = book.add_worksheet("Data")
        sheet.write("A1", "Study of outcome")
        sheet.write_row(first_row, 0, [*table.columns, "twice"], book.add_format({"bold": True}))
        for row, values in enumerate(table.astype(object).where(table.notna(), None).to_numpy(), first_row + 1):
            sheet.write_row(row, 0, values, None)
            sheet.write_formula(row, len(values), f"=B{row + 1}*B{row + 1}", None, values[1] ** 2)
        if chart:
            picture = book.add_chart({"type": "line"})
            picture.add_series({"values": "=Data!$B$2:$B$9"})
            sheet.insert_chart("L2", picture)


def members(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


SAVERS = {
    "t.xlsx": lambda path: typed().to_excel(path, index=False, engine="openpyxl"),
    "offset.xlsx": lambda path: typed().to_excel(path, index=False, startrow=3, startcol=2),
    "text.xlsx": lambda path: clinic().astype(str).to_excel(path, index=False),
    "t.parquet": lambda path: typed().to_parquet(path),
    "indexed.parquet": lambda path: typed().set_axis(range(180, 0, -3)).sort_index()[::-1].to_parquet(path, index=True),
    "categories.pq": lambda path: (
        typed().astype({"city": "category", "outcome": "category", "age": "Int8"}).to_parquet(path)
    ),
    "zoned.parquet": lambda path: typed().assign(seen=typed().seen.dt.tz_localize("UTC")).to_parquet(path),
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_typed_file_gives_the_result_of_the_csv(rankone, name):
    clinic().to_csv("t.csv", index=False)
    SAVERS[name](name)
    assert_same_fit(record(rankone, "fit", name, *OUTCOME), record(rankone, "fit", "t.csv", *OUTCOME, "--out", "m"))
    found, clean = (
        pd.read_csv(io.StringIO(rankone("predict", "m", path).stdout), dtype=str) for path in (name, "t.csv")
    )
    assert found[["id", "age", "prediction"]].equals(clean[["id", "age", "prediction"]])


def test_the_sheet_is_found_or_asked_for(rankone):
    excel_like("t.xlsx", typed())
    assert "sheet 'Data'" in rankone("fit", "t.xlsx", *OUTCOME).stderr
    with pd.ExcelWriter("two.xlsx") as book:
        typed().to_excel(book, sheet_name="2023", index=False)
        typed()[:40].to_excel(book, sheet_name="2024", index=False)
    assert "'2023', '2024'. Name one with --sheet" in rankone("fit", "two.xlsx", *OUTCOME, status=2).stderr
    assert record(rankone, "fit", "two.xlsx", *OUTCOME, "--sheet", "2024")["rows"] == 39
    assert "no sheet 'x'" in rankone("fit", "two.xlsx", *OUTCOME, "--sheet", "x", status=2).stderr


@pytest.mark.parametrize(
    ("cell", "message"),
    [
        ("old", "row 9, column 'age': 'old' is not a number"),
        ("#DIV/0!", "row 9, column 'age': '#DIV/0!'"),
        (datetime.date(2024, 3, 1), "row 9, column 'age': '2024-03-01' is not a number"),
        ("=B8+1", "cell B9 holds a formula with no saved result"),
    ],
)
def test_a_stray_cell_in_a_workbook_is_named(rankone, cell, message):
    typed().to_excel("t.xlsx", index=False)
    book = openpyxl.load_workbook("t.xlsx")
    book.active["B9"] = cell
    book.save("t.xlsx")
    assert message in rankone("fit", "t.xlsx", *OUTCOME, status=2).stderr


@pytest.mark.parametrize(
    ("name", "flags", "message"),
    [
        ("t.xlsx", [], "not an xlsx workbook"),
        ("t.parquet", [], "not a Parquet file"),
        ("t.xls", [], "Save the sheet as xlsx"),
        ("t.csv", ["--sheet", "a"], "--sheet is for xlsx"),
    ],
)
def test_a_file_that_is_not_what_its_name_says(rankone, name, flags, message):
    clinic().to_csv(name, index=False)
    assert message in rankone("fit", name, *OUTCOME, *flags, status=2).stderr


def test_limits_are_refused(rankone, monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD9000"] = "outcome", 1
    book.save("far.xlsx")
    assert "row 9,000 and column 16,384; the limit" in rankone("fit", "far.xlsx", *OUTCOME, status=2).stderr
    monkeypatch.setattr(workbook, "MAX_UNPACKED_BYTES", 100)
    assert "unpacks to" in rankone("fit", "far.xlsx", *OUTCOME, status=2).stderr
    numbers()
    monkeypatch.setattr(headerless, "MAX_LIBSVM_CELLS", 100)
    assert "40 rows and uses 4 columns" in rankone("fit", "sparse", status=2).stderr


def test_labelling_a_workbook_changes_only_its_answers(rankone):
    excel_like("t.xlsx", typed(20), first_row=2)
    before = members("t.xlsx")
    said = rankone("label", "t.xlsx", *OUTCOME, input="well\n==1+1 <b>\ns\nq\n").stdout
    rows = [int(number) for number in re.findall(r"Row (\d+)", said)]
    after = members("t.xlsx")
    assert {name for name in before if before[name] != after[name]} == {"xl/worksheets/sheet2.xml"}
    sheet = openpyxl.load_workbook("t.xlsx")["Data"]
    assert [sheet.cell(row, 7).value for row in rows[:3]] == ["well", "=1+1 <b>", None]
    assert sheet.cell(rows[1], 7).data_type == "s"
    assert (sheet["I3"].value, sheet.cell(rows[2], 9).value, sheet["H4"].value) == (
        "rankone_state",
        "skipped",
        "=B4*B4",
    )
    assert pd.read_excel("t.xlsx", "Data", header=2, engine="openpyxl").twice.tolist() == (typed().age ** 2).tolist()
    assert record(rankone, "next", "t.xlsx", *OUTCOME)["labelled"] == 21


def test_a_workbook_with_a_chart_is_copied(rankone):
    excel_like("t.xlsx", typed(20), chart=True)
    original = Path("t.xlsx").read_bytes()
    assert (
        "has charts. Changes go to a copy, t.labelled.xlsx"
        in rankone("label", "t.xlsx", *OUTCOME, input="well\n").stderr
    )
    assert "t.labelled.xlsx exists" in rankone("next", "t.xlsx", *OUTCOME, "--random", status=2).stderr
    rankone("label", "t.labelled.xlsx", *OUTCOME, input="sick\n")
    assert record(rankone, "next", "t.labelled.xlsx", *OUTCOME)["labelled"] == 21
    assert Path("t.xlsx").read_bytes() == original
    assert "xl/charts/chart1.xml" in members("t.labelled.xlsx")


def test_a_workbook_without_addresses_is_copied(rankone):
    typed(20).fillna({"change": 0.0}).to_excel("full.xlsx", index=False)
    with zipfile.ZipFile("t.xlsx", "w") as archive:
        for name, content in members("full.xlsx").items():
            archive.writestr(name, re.sub(rb' r="\w+"', b"", content))
    rankone("label", "t.xlsx", *OUTCOME, input="well\n")
    assert record(rankone, "next", "t.labelled.xlsx", *OUTCOME)["labelled"] == 20


def test_an_amount_goes_into_a_workbook_as_a_number(rankone):
    table = typed().drop(columns="outcome")
    table.assign(income=table.income[:20]).to_excel("t.xlsx", index=False)
    rankone("label", "t.xlsx", "--target", "income", input="12.5\n")
    assert pd.read_excel("t.xlsx", dtype=object, engine="openpyxl").income.dropna().tolist()[-1] == 12.5


@pytest.mark.parametrize(
    ("labels", "answer", "stored"),
    [
        (pa.array([0, 1] * 10 + [None] * 40, pa.int8()), "x\n1", 1),
        (pa.array([True, False] * 10 + [None] * 40), "true", True),
        (pa.array(["a", "b"] * 10 + [None] * 40).dictionary_encode(), "c", "c"),
        (pa.array([float("nan")] * 60), "well", "well"),
        (pa.nulls(60), "well", "well"),
    ],
)
def test_labelling_parquet_keeps_its_types(rankone, labels, answer, stored):
    table = pa.Table.from_pandas(typed().drop(columns="outcome")).append_column("outcome", labels)
    pq.write_table(table, "t.parquet", compression="zstd")
    row = int(re.findall(r"Row (\d+)", rankone("label", "t.parquet", *OUTCOME, input=f"{answer}\ns\n").stdout)[0])
    after = pq.read_table("t.parquet")
    assert after["outcome"][row - 2].as_py() == stored
    assert after["outcome"].type == (pa.string() if stored == "well" else labels.type)
    assert after.select(range(6)).equals(table.select(range(6)))
    assert after["rankone_state"].drop_null().to_pylist() == ["skipped"]
    assert pq.ParquetFile("t.parquet").metadata.row_group(0).column(0).compression == "ZSTD"


def test_a_parquet_column_of_vectors_becomes_columns(rankone):
    X, y = numbers()
    pd.DataFrame({"x": list(X), "label": y}).to_parquet("t.parquet")
    found, clean = (record(rankone, "fit", name, "--target", "label") for name in ("t.parquet", "clean.csv"))
    assert found["columns"] == ["x[0]", "x[1]", "x[2]", "x[3]"]
    assert found["loo"]["mean_loss"] == pytest.approx(clean["loo"]["mean_loss"])


@pytest.mark.parametrize("name", ["out.xlsx", "out.parquet"])
def test_written_tables_keep_text_as_text_and_numbers_as_numbers(rankone, name):
    notes = ["=SUM(A1:A2)", "#N/A", "bell\x07", "_x0041_"] * 15
    clinic().assign(note=notes).to_csv("t.csv", index=False)
    rankone("fit", "t.csv", *OUTCOME, "--drop", "note", "--out", "m")
    rankone("predict", "m", "t.csv", "--out", name)
    if name.endswith("xlsx"):
        cells = list(openpyxl.load_workbook(name).active.iter_rows(min_row=2, max_row=5))
        assert [row[7].data_type for row in cells] == ["s"] * 4
        assert (cells[0][0].value, cells[0][1].value) == ("007", clinic().age[0])
    else:
        assert pd.read_parquet(name).dtypes.age == "int64"
    assert open_table(Path(name), ReadOptions()).frame.note.tolist() == notes


@pytest.mark.parametrize(
    "args",
    [
        ["sparse"],
        ["sparse", "--target", "y"],
        ["x.dat", "--labels", "y.dat"],
        ["commented.txt", "--labels", "named.txt", "--target", "y"],
        ["commas.dat", "--labels", "y.dat"],
        ["headed.dat", "--target", "label"],
        ["joined.dat", "--target", "x5"],
        ["features.csv", "--labels", "y.dat"],
    ],
)
@pytest.mark.slow
def test_headerless_files_give_the_result_of_the_csv(rankone, args):
    X, y = numbers()
    text = Path("x.dat").read_text()
    Path("commented.txt").write_text("# four columns\n\n" + text.replace("\n", "\r\n") + "\n", encoding="utf-16")
    Path("named.txt").write_text("y\n" + "\n".join(map(str, y)) + "\n\n")
    Path("commas.dat").write_text(text.replace(".", ","))
    pd.read_csv("clean.csv").to_csv("headed.dat", sep=" ", index=False)
    pd.read_csv("clean.csv").drop(columns="label").to_csv("features.csv", index=False)
    np.savetxt("joined.dat", np.c_[X, y], fmt="%g", delimiter="\t")
    assert_same_fit(record(rankone, "fit", *args), record(rankone, "fit", "clean.csv", "--target", "label"))


def test_a_libsvm_file_may_lack_a_column_that_the_model_has(rankone):
    numbers()
    rankone("fit", "sparse", "--out", "m")
    Path("new").write_text("1 1:0.5 9:3\n2:-1\n")
    Path("new.csv").write_text("x1,x2,x3,x4\n0.5,0,0,0\n0,-1,0,0\n")
    found, clean = (pd.read_csv(io.StringIO(rankone("predict", "m", name).stdout)) for name in ("new", "new.csv"))
    np.testing.assert_allclose(found.p_1, clean.p_1)


@pytest.mark.parametrize(
    ("name", "line", "flags", "message"),
    [
        ("sparse", "1 3:1 2:1", [], "row 7 is not a LIBSVM line"),
        ("sparse", "1,2 1:1", [], "row 7 has several labels"),
        ("sparse", "1 1:one", [], "row 7 is not a LIBSVM line"),
        ("x.dat", "1 2 3", ["--labels", "y.dat"], "row 7 has 3 values, but row 1 has 4"),
        ("x.dat", "1 2 oops 4", ["--labels", "y.dat"], "row 7, column 'x3': 'oops' is not a number"),
        ("x.dat", "", ["--labels", "y.dat"], "it has 39 rows, but y.dat has 40 labels"),
        ("x.dat", "1 2 3 4", [], "with --target, or a file of labels with --labels"),
    ],
)
def test_a_bad_line_is_named(rankone, name, line, flags, message):
    numbers()
    lines = Path(name).read_text().splitlines()
    lines[6] = line
    Path(name).write_text("\n".join(lines))
    assert message in rankone("fit", name, *flags, status=2).stderr


@pytest.mark.parametrize(("args", "edited"), [(["sparse"], "sparse"), (["x.dat", "--labels", "y.dat"], "y.dat")])
def test_labelling_a_headerless_file_changes_only_its_lines(rankone, args, edited):
    X, _ = numbers()
    lines = Path(edited).read_text().splitlines()
    lines[10:] = [re.sub(r"^\s*\S+", "?", line) for line in lines[10:]]
    Path(edited).write_text("\n".join(lines) + "\n")
    said = rankone("label", *args, input="1\ns\n").stdout
    labelled, skipped = [int(number) - 1 for number in re.findall(r"Row (\d+)", said)][:2]
    lines[labelled] = "1" + lines[labelled][1:]
    lines[skipped] += " # rankone_state=skipped"
    assert Path(edited).read_text().splitlines() == lines
    assert record(rankone, "next", *args)["unlabelled"] == 28
    if edited == "sparse":
        readable = io.BytesIO(Path(edited).read_bytes().replace(b"?", b"0"))
        np.testing.assert_array_equal(load_svmlight_file(readable)[0].toarray(), X)


def test_a_dat_file_with_no_labels_is_copied(rankone):
    numbers()
    assert "x.labelled.csv" in rankone("label", "x.dat", "--target", "y", input="a b\n").stderr
    assert pd.read_csv("x.labelled.csv").y.dropna().tolist() == ["a b"]


def test_the_published_libsvm_file(rankone, public_data):
    found = record(rankone, "fit", public_data / "libsvm/heart_scale")
    assert (found["rows"], len(found["columns"]), found["classes"]) == (270, 13, [-1, 1])


def small_sheet(change, formats=None):
    """40 rows of a, b and y, saved after `change` has had the sheet."""
    rng = np.random.default_rng(0)
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b", "y"])
        for row in range(1, 41):
            sheet.write_row(row, 0, rng.random(2).round(2))
        change(sheet, formats and book.add_format(formats))


def test_rows_of_totals_and_merged_cells(rankone):
    def change(sheet, _):
        for row in range(1, 41, 2):
            sheet.merge_range(row, 2, row + 1, 2, ["no", "yes", ""][row % 3] if row > 1 else "")
        sheet.write_formula("A42", "=SUM(A2:A41)", None, 20)
        sheet.write_formula("C42", "=SUBTOTAL(103,C2:C41)", None, 13)

    small_sheet(change)
    found = record(rankone, "fit", "t.xlsx", "--target", "y")
    assert (found["rows"], found["unlabelled_rows"], found["classes"]) == (26, 14, ["no", "yes"])
    assert "Row 42 sums up the others, and is not read." in found["notes"][0]
    assert "is merged with the one above" in rankone("label", "t.xlsx", "--target", "y", input="no\n" * 14).stdout


def test_formulas_that_were_never_computed(rankone):
    small_sheet(lambda sheet, _: [sheet.write_formula(row, 1, f"=A{row + 1}^2") for row in range(1, 41)])
    assert "cell B2 holds a formula with no saved" in rankone("next", "t.xlsx", "--target", "y", status=2).stderr


def test_a_failed_formula_is_no_class(rankone):
    clinic().replace({"outcome": {"": "#DIV/0!"}}).to_csv("t.csv", index=False)
    assert "row 7, column 'outcome': '#DIV/0!' is a failed" in rankone("fit", "t.csv", *OUTCOME, status=2).stderr


@pytest.mark.parametrize(
    ("labels", "number_format", "typed_in", "stored"),
    [(np.linspace(0.1, 0.9, 9), "0%", "45\n", 0.45), ([True, False] * 4, "General", "true\n", True)],
)
def test_an_answer_is_stored_as_its_column_is(rankone, labels, number_format, typed_in, stored):
    small_sheet(lambda sheet, style: sheet.write_column(1, 2, labels, style), {"num_format": number_format})
    row = int(re.search(r"Row (\d+)", rankone("label", "t.xlsx", "--target", "y", input=typed_in).stdout)[1])
    cell = openpyxl.load_workbook("t.xlsx").active.cell(row, 3)
    assert (cell.value, type(cell.value), cell.number_format) == (stored, type(stored), number_format)
    assert record(rankone, "next", "t.xlsx", "--target", "y")["labelled"] == len(labels) + 1


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet"])
def test_a_duration_is_an_amount(rankone, name):
    table = typed().assign(stay=pd.to_timedelta(np.arange(60) ** 1.5, "h").round("s"))
    if name == "t.parquet":
        table.to_parquet(name)
    else:
        book = openpyxl.Workbook()
        for row in [list(table), *table.astype(object).where(table.notna(), None).to_numpy().tolist()]:
            book.active.append(row)
        book.save(name)
    assert "stay" in record(rankone, "fit", name, *OUTCOME)["columns"]
    assert record(rankone, "fit", name, "--target", "stay")["model"] == "regression"


def test_parquet_columns_pass_through_predict_and_next(rankone):
    vectors = [None, *np.random.default_rng(0).normal(size=(59, 2)).tolist()]
    table = typed(40).assign(code=[str(k) for k in range(1000, 1060)], raw=b"\0", nested=[{"k": 1}] * 60, v=vectors)
    table.set_axis([f"pt{k}" for k in range(60)]).to_parquet("t.parquet")
    assert "v[1]" in record(rankone, "fit", "t.parquet", *OUTCOME, "--drop", "code", "--out", "m")["columns"]
    rankone("predict", "m", "t.parquet", "--out", "out.parquet")
    rankone("next", "t.parquet", *OUTCOME, "--out", "next.parquet")
    original, picks = pq.read_table("t.parquet"), pq.read_table("next.parquet")
    assert pq.read_table("out.parquet").select(original.column_names).equals(original)
    assert picks.drop_columns("row").equals(original.take(picks[0].to_numpy() - 2))


def test_an_enum_takes_only_its_own_values(rankone):
    labels = pl.Series(["well", "sick"] * 10 + [None] * 40, dtype=pl.Enum(["well", "sick", "dead"]))
    pl.DataFrame({"x": np.arange(60.0) ** 2, "outcome": labels}).write_parquet("t.parquet")
    assert "is an Enum" in rankone("label", "t.parquet", *OUTCOME, input="maybe\ndead\n").stdout
    assert pl.read_parquet("t.parquet")["outcome"].drop_nulls().to_list()[20:] == ["dead"]
