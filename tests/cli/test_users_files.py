"""No command loses or changes a user's data."""

import csv
import datetime
import io
import json
import os
import re
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from rankone import Campaign, InputError, Note, fit, read_table
from rankone._ui.cli import terminal

from samples import clinic

ON_TABLE = ("t.csv", "--target", "outcome")
TABLE = clinic().assign(outcome=lambda table: table.outcome.where(table.index < 30, ""))


@pytest.fixture(autouse=True)
def table(rankone):
    TABLE.to_csv("t.csv", index=False)
    fit("t.csv", "outcome", C=1, out="m")


WRITERS = {
    "model": ("fit", *ON_TABLE, "--C", 1, "--out"),
    "report": ("fit", *ON_TABLE, "--C", 1, "--report"),
    "predictions": ("predict", "m", "t.csv", "--out"),
    "picks": ("next", *ON_TABLE, "--out"),
}


@pytest.mark.parametrize("kind", WRITERS)
@pytest.mark.slow
def test_an_output_replaces_only_an_empty_file_or_its_like(rankone, kind):
    out = {"model": "out.rankone", "report": "out.html"}.get(kind, "out.csv")
    Path(out).touch()
    for _ in range(2):
        rankone(*WRITERS[kind], out)
    others = [
        TABLE.to_csv(index=False),
        "row,weight\n1,70\n",
        "name,prediction\nAnn,rain\n",
        "gene,prediction,p_value\nA,up,0.1\n",
        "row,id,age,income,change,city,seen\n1,2,3,4,5,6,7\n",
        "<!DOCTYPE html>mine",
        "\0\1",
    ]
    for content in others:
        Path(out).write_text(content)
        assert "give --force" in rankone(*WRITERS[kind], out, status=2).stderr
        assert Path(out).read_text() == content
    rankone(*WRITERS[kind], out, "--force")
    assert "would replace the input" in rankone(*WRITERS[kind], "t.csv", "--force", status=2).stderr


EDITS = {
    "labelled": lambda frame: frame.assign(outcome="well"),
    "labelled, sorted and cut": lambda frame: frame.assign(outcome="well").sort_values("age")[1:],
    "a column at the end": lambda frame: frame.assign(comment="ask Ann"),
    "a column in the middle": lambda frame: frame.assign(comment="ask Ann")[
        [frame.columns[0], "comment", *frame.columns[1:]]
    ],
    "corrected": lambda frame: frame.assign(prediction=["well", "sick"] * (len(frame) // 2)),
}


@pytest.mark.parametrize("kind", ["predictions", "picks"])
@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
@pytest.mark.parametrize("change", EDITS)
@pytest.mark.slow
def test_an_output_that_someone_has_written_in_is_theirs(rankone, kind, name, change):
    for _ in range(2):
        rankone(*WRITERS[kind], name)
    edited = (pd.read_csv(name) if name.endswith("csv") else pd.read_excel(name, engine="openpyxl")).pipe(EDITS[change])
    edited.to_csv(name, index=False) if name.endswith("csv") else edited.to_excel(name, index=False)
    assert "would erase" in rankone(*WRITERS[kind], name, status=2).stderr


def test_a_refused_output_leaves_the_table_unmarked_and_no_format_is_faked(rankone):
    before = Path("t.csv").read_bytes()
    for command in (("compare", *ON_TABLE, "--report"), ("next", *ON_TABLE, "--random", "--out")):
        rankone(*command, "m", status=2)
    assert "not written" in rankone(*WRITERS["predictions"], "out.xlsm", status=2).stderr
    assert Path("t.csv").read_bytes() == before


def test_two_campaigns_keep_each_others_answers():
    one, other = Campaign("t.csv", "outcome", annotator="Ann"), Campaign("t.csv", "outcome", annotator="Bo")
    one.tell(40, "sick")
    other.tell(41, "well")
    other.skip(42)
    with pytest.warns(Note, match="Someone else's label stands for row 40"):
        other.tell(40, "well")
    other.undo()
    assert not {40, 41, 42} & set(one.ask(99))
    one.undo()
    found = pd.read_csv("t.csv", dtype=str, keep_default_na=False)
    assert (found.outcome[40:43].tolist(), found.rankone_state[42]) == (["", "well", ""], "skipped")
    found[::-1].to_csv("t.csv", index=False)
    one.tell(43, "well")
    found.loc[43, "outcome"] = "well"
    assert Path("t.csv").read_bytes() == found[::-1].to_csv(index=False).encode()
    assert sorted(path.name for path in Path().iterdir()) == ["m", "t.csv", "t.csv.rankone.sqlite"]


LABELLER = """
import random, sys, warnings, rankone
name = sys.argv[1]
campaign = rankone.Campaign("big.csv", "y", annotator=name)
for _ in range(100):
    row = random.choice(sorted(set(range(450)) - set(campaign.labels.index)))
    with warnings.catch_warnings(record=True) as disputes:
        warnings.simplefilter("always")
        campaign.tell(row, name)
    print(row, "disputed" if disputes else "taken")
"""


@pytest.mark.slow
def test_four_processes_lose_no_acknowledged_answer():
    pd.DataFrame({"x": np.arange(450) % 97 / 7, "y": ""}).to_csv("big.csv", index=False)
    processes = {
        name: subprocess.Popen([sys.executable, "-c", LABELLER, name], stdout=subprocess.PIPE, text=True)
        for name in "abcd"
    }
    answers = {"taken": [], "disputed": []}
    for name, process in processes.items():
        for row, outcome in map(str.split, process.communicate()[0].splitlines()):
            answers[outcome].append((int(row), name))
    assert len(answers["taken"]) + len(answers["disputed"]) == 400
    assert sorted(answers["taken"]) == list(pd.read_csv("big.csv").y.dropna().items())
    listed = Campaign("big.csv", "y", annotator="judge").conflicts()
    assert {row.position for row in listed} == {row for row, _ in answers["disputed"]}


def test_a_killed_editors_lock_is_taken_over():
    code = "import os, pathlib, rankone._core.files as f\nwith f.locked(pathlib.Path('t.csv')): os._exit(1)"
    subprocess.run([sys.executable, "-c", code], check=False)
    assert Path(".t.csv.lock").exists()
    Campaign("t.csv", "outcome").tell(40, "sick")
    assert not Path(".t.csv.lock").exists()


@pytest.mark.slow
def test_a_lock_that_was_never_signed_is_taken_over():
    Path(".t.csv.lock").touch()
    os.utime(".t.csv.lock", (0, 0))
    Campaign("t.csv", "outcome").tell(40, "sick")
    assert not Path(".t.csv.lock").exists() and pd.read_csv("t.csv")["outcome"][40] == "sick"


def test_sigterm_during_a_write_leaves_no_draft(rankone, monkeypatch):
    before = Path("t.csv").read_bytes()
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    rankone("label", *ON_TABLE, input="well\n", status=143)
    assert sorted(path.name for path in Path().iterdir()) == ["m", "t.csv", "t.csv.rankone.sqlite"]
    assert Path("t.csv").read_bytes() == before


@pytest.mark.skipif(not hasattr(os, "geteuid") or os.geteuid(), reason="only root can give a file away")
def test_owner_group_and_mode_stay():
    os.chown("t.csv", 1234, 4321)
    Path("t.csv").chmod(0o660)
    Campaign("t.csv", "outcome").tell(40, "sick")
    status = Path("t.csv").stat()
    assert (status.st_uid, status.st_gid, status.st_mode & 0o777) == (1234, 4321, 0o660)


def test_a_carriage_return_stays_in_its_cell_and_a_terminal_gets_no_control_codes(rankone, capsys):
    TABLE.assign(note=["ok\r=4+4", "\x1b[31mred"] * 30).to_csv("t.csv", index=False, lineterminator="\r\n")
    printed = rankone("predict", "m", "t.csv").stdout_bytes
    assert [row[7] for row in csv.reader(io.StringIO(printed.decode(), newline=""))][1:3] == ["ok\r=4+4", "\x1b[31mred"]
    terminal._Harmless().write(printed)
    assert not re.search("[\r\x1b]", capsys.readouterr().out)


def test_predict_keeps_the_decimal_mark_of_training(rankone):
    Path("t.csv").write_text("x;y\n1.500;1,5\n2.500,5;2,5005\n900;0,9\n1.100;1,1\n")
    fit("t.csv", "y", alpha=0, out="m")
    Path("new.csv").write_text("x,note\n1.200,a\n")
    result = rankone("predict", "m", "new.csv")
    assert float(result.stdout.split(",")[-1]) == pytest.approx(1.2)
    assert "with ',' as the decimal mark" in result.stderr


def test_a_value_far_outside_training_is_named(rankone):
    TABLE.assign(age=TABLE.age.mask(TABLE.index == 8, 4000)).to_csv("new.csv", index=False)
    assert (
        "1 prediction where 'age' is far outside its training range, as in row 10"
        in rankone("predict", "m", "new.csv").stderr
    )


@pytest.mark.parametrize("far", [datetime.datetime(9999, 12, 31), pd.Timestamp("2020-01-01 00:00:00.123456789")])
def test_parquet_keeps_int96_times_row_groups_and_metadata(far):
    times = pa.array([far, datetime.datetime(2020, 1, 1)] * 30, pa.timestamp("us" if far.year > 2262 else "ns"))
    stored = pa.Table.from_pandas(TABLE).replace_schema_metadata().append_column("until", times)
    with pq.ParquetWriter("t.parquet", stored.schema, use_deprecated_int96_timestamps=True) as writer:
        writer.write_table(stored, row_group_size=25)
        writer.add_key_value_metadata({"lab": "7"})
    Campaign("t.parquet", "outcome").tell(40, "sick")
    file = pq.ParquetFile("t.parquet", coerce_int96_timestamp_unit=times.type.unit)
    assert file.read()["until"].combine_chunks().equals(times)
    assert (file.schema.column(7).physical_type, file.num_row_groups, file.metadata.metadata[b"lab"]) == (
        "INT96",
        3,
        b"7",
    )


@pytest.mark.parametrize("dtype", ["Int64", "boolean", "double[pyarrow]", "category"])
def test_pandas_opens_parquet_after_text_goes_into_an_empty_column(dtype):
    TABLE.assign(outcome=pd.array([None] * 60, dtype)).to_parquet("t.parquet")
    Campaign("t.parquet", "outcome").tell(3, "cat")
    assert pd.read_parquet("t.parquet").outcome.dropna().to_dict() == {3: "cat"}


def sheet(extra, patch=lambda name, xml: xml):
    with xlsxwriter.Workbook(content := io.BytesIO()) as book:
        own = book.add_worksheet("My data")
        for row, cells in enumerate([list(TABLE), *TABLE.to_numpy(object, na_value="").tolist()]):
            own.write_row(row, 0, cells)
        extra(own)
    with zipfile.ZipFile(content) as source, zipfile.ZipFile("t.xlsx", "w") as archive:
        for name in source.namelist():
            archive.writestr(name, patch(name, source.read(name).decode()))


def test_a_table_or_filter_grows_to_hold_the_marks():
    columns = [{"header": name} for name in TABLE]
    sheet(lambda own: (own.add_table("A1:G61", {"columns": columns}), own.write("J5", "a remark")))
    Campaign("t.xlsx", "outcome").skip(40)
    found = openpyxl.load_workbook("t.xlsx").active.tables["Table1"]
    assert (found.ref, found.autoFilter.ref, found.column_names) == ("A1:H61", "A1:H61", [*TABLE, "rankone_state"])
    sheet(lambda own: own.autofilter("A1:G61"))
    Campaign("t.xlsx", "outcome").skip(40)
    assert openpyxl.load_workbook("t.xlsx").active.auto_filter.ref == "A1:H61"
    assert "'My data'!$A$1:$H$61" in zipfile.Path("t.xlsx", "xl/workbook.xml").read_text()


def test_a_covered_cell_takes_no_label_and_a_workbook_always_recalculates():
    sheet(lambda own: own.merge_range("F42:G42", "2024-01-01"), lambda _, xml: re.sub("<calcPr[^>]*>", "", xml))
    campaign = Campaign("t.xlsx", "outcome")
    with pytest.raises(InputError, match="G42 is merged with the one beside it"):
        campaign.tell(40, "well")
    campaign.tell(41, "well")
    assert b'<calcPr fullCalcOnLoad="true"/>' in zipfile.Path("t.xlsx", "xl/workbook.xml").read_bytes()


def prefixed(name, xml):
    return re.sub(r"<(/?)(\w+)", r"<\1x:\2", xml).replace("xmlns=", "xmlns:x=") if "worksheets/" in name else xml


def strict(name, xml):
    xml = xml.replace("schemas.openxmlformats.org/spreadsheetml/2006", "purl.oclc.org/ooxml/spreadsheetml")
    return xml.replace("schemas.openxmlformats.org/officeDocument/2006/rel", "purl.oclc.org/ooxml/officeDocument/rel")


@pytest.mark.parametrize("patch", [prefixed, strict])
def test_other_programs_workbooks_are_read_and_labelled(patch):
    sheet(lambda own: own.write("E2", "SMILE"), lambda name, xml: patch(name, xml.replace("SMILE", "_xD83D__xDE00_")))
    Campaign("t.xlsx", "outcome").tell(40, "sick")
    found = read_table("t.xlsx")
    assert (found.age.tolist(), found.city[0], found.outcome[40]) == (TABLE.age.tolist(), "😀", "sick")
    sheet(lambda own: own.write_formula("B3", "=B2", None, ""), patch)
    with pytest.raises(InputError, match="B3 holds a formula with no saved result"):
        read_table("t.xlsx")


def test_one_stray_cell_far_away_is_refused(rankone):
    sheet(lambda own: own.write("XFD300", 1))
    assert "Delete stray cells" in rankone("fit", "t.xlsx", "--target", "outcome", status=2).stderr


def test_labels_for_a_file_with_no_header_go_to_a_copy(rankone):
    TABLE.to_csv("t.data", index=False, header=False)
    rankone("label", "t.data", "--target", "x7", "--no-header", input="well\ns\n")
    assert json.loads(rankone("next", "t.labelled.csv", "--target", "x7", "--json").stdout)["unlabelled"] == 29
