"""Files as other programs write them are read as they are meant, or the message names the cause."""

import io
import json
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

from rankone import Campaign, InputError, datasets, fit, read_table
from rankone._tables.formats.workbook.dropdown import dropdown
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table

PAPERS, INCLUDED = datasets.make_papers(24, 8, random_state=0)
X = np.random.default_rng(0).normal(size=24).round(2)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="t.csv", **options):
    Path(name).write_text(content)
    with warnings.catch_warnings(action="ignore"):
        return read_table(name, **options)


AUTHORS = "Authors,Title,Year\n" + "Oak A.; Yew B.; Box C.; Bay D.,A study of bees,2011\n" * 6


@pytest.mark.parametrize(
    ("content", "shape"),
    [
        (AUTHORS, (6, 3)),
        (f"My references\n{AUTHORS}", (6, 3)),
        (f"{AUTHORS}Source: a library\n", (6, 3)),
        ("Authors (last; first),Title\n" + "Oak; A.,Bees\n" * 6, (6, 2)),
        ("id,trees,birds\n" + "w,oak|elm|ash,jay|owl|tit|wren\n" * 6, (6, 3)),
        ("Name, Vorname;Alter\n" + "Eiche, Anna;34\n" * 6, (6, 2)),
        ("Gewicht, kg;Gruppe\n" + "1,5;a\n" * 6, (6, 2)),
        ("a;b;c;y\n" + "1,5;u;v;yes\n2,5;u;v\n3,5;w\n" * 2, (6, 4)),
        ("name, first\tage\n" + "Oak, A\t4\n" * 6, (6, 2)),
        ("remark\n" + "good; cheap\nslow\nlate; cold; dear\n" * 2, (6, 1)),
    ],
)
def test_a_mark_inside_the_cells_is_not_the_separator(content, shape):
    assert read(content).shape == shape


@pytest.mark.parametrize(
    "code", ["1-2", "307–356", "e1234", "S3-S9", "38 (Supplement 1)", "4 Pt 2", "1-Feb", "3 March"]
)
def test_a_range_or_a_code_among_whole_numbers_makes_codes(code):
    cells = [*map(str, np.arange(23) % 4), code]
    assert read(pd.DataFrame({"issue": cells, "x": X}).to_csv(index=False))["issue"].tolist() == cells


@pytest.mark.parametrize("slip", ["4O", "l2", "12..5", "45?", "<5", "45 years", "about 40", "thirty"])
def test_every_mistyped_measurement_is_named_at_once(slip):
    table = pd.DataFrame({"age": [*range(30, 53), slip], "dose": ["1.5-2", *X[1:]], "y": INCLUDED})
    table.to_csv("t.csv", index=False)
    for job in (read_table, lambda path: fit(path, "y"), lambda path: Campaign(path, "y")):
        with pytest.raises(InputError, match=r"(?s)row 25, column 'age'.*row 2, column 'dose'") as caught:
            job("t.csv")
        assert caught.value.value == slip


def test_a_search_of_texts_needs_no_other_column():
    PAPERS.assign(added="01/02/2020", score=[*X[1:], "high"]).to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "keep", find="yes")
    assert len(campaign.ask(3)) == 3 and "'added', 'score'" in " ".join(map(str, campaign.notes))


def test_titles_in_capitals_are_text():
    table = pd.DataFrame({"Title": [" ".join(title.title().split()[:4]) for title in PAPERS["title"]], "y": INCLUDED})
    assert fit(table, "y", C=1).words


def test_more_rows_of_header():
    survey = "Start,Progress,Q1\nStart date,Progress,How was it?\n{Id:a},{Id:b},{Id:c}\n2020-01-05 10:00:00,100,4\n"
    assert read(survey)["Q1"].tolist() == [4]
    typed = "size\tripe\nd\td\n\tclass\n" + "big\tyes\nsmall\tno\n" * 8
    with pytest.raises(InputError, match=r"row 2 is unlike.*header_rows"):
        read(typed, "t.tab")
    assert len(read(typed, "t.tab", header_rows=3)) == 16


def test_times_with_dots():
    frame = read("time;when\n18.00.00;13/03/2004 18.00.00\n09.05.30;14/03/2004 09.05.30\n")
    assert frame["time"].dt.total_seconds().tolist() == [64_800, 32_730]
    assert frame["when"].dt.hour.tolist() == [18, 9]
    assert read("day,x\n18.05.21,1\n09.11.20,2\n")["day"].dt.year.tolist() == [2021, 2020]


LISTED = [{"x": x, "label": [] if row > 3 else [["good", "bad"][row % 2]]} for row, x in enumerate(X[:8].tolist())]
LABELS_IN = {
    "t.jsonl": lambda: [json.loads(line)["label"] for line in Path("t.jsonl").read_text().splitlines()],
    "t.json": lambda: [record["label"] for record in json.loads(Path("t.json").read_text())],
    "t.parquet": lambda: pq.read_table("t.parquet")["label"].to_pylist(),
}


@pytest.mark.parametrize("name", LABELS_IN)
def test_labels_in_lists_are_read_and_written_so(name):
    Path("t.jsonl").write_text("".join(json.dumps(record) + "\n" for record in LISTED))
    Path("t.json").write_text(json.dumps(LISTED, indent=1))
    pq.write_table(pa.Table.from_pylist(LISTED), "t.parquet")
    campaign = Campaign(name, "label")
    assert campaign.labels.tolist() == ["good", "bad", "good", "bad"]
    campaign.tell([6, 0], ["good", "bad"])
    assert LABELS_IN[name]() == [["bad"], ["bad"], ["good"], ["bad"], [], [], ["good"], []]
    campaign.undo()
    assert LABELS_IN[name]()[6] == [] and Campaign(name, "label").labels.tolist() == ["good", "bad", "good", "bad"]


def test_several_labels_in_a_list_are_not_a_class():
    table = pd.DataFrame([*LISTED, {"x": 0.5, "label": ["good", "bad"]}])
    assert fit(table, "label").model.classes_.tolist() == ["bad", "good"]
    with pytest.raises(InputError, match=r"row 8.*several labels"):
        fit(table, "label", kind="classes")


@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table", "lists"])
def test_each_form_of_json_that_pandas_writes(orient):
    frame = pd.DataFrame({"x": X, "y": np.where(X > 0, "p", "q")})
    text = json.dumps(frame.to_dict("list")) if orient == "lists" else frame.to_json(orient=orient)
    assert read(text, "t.json")[["x", "y"]].to_dict("list") == frame.to_dict("list")


def test_label_studios_export():
    def task(row, *choices):
        answers = [{"result": [{"from_name": "mood", "value": {"choices": [choice]}}]} for choice in choices]
        return {"id": row, "data": {"x": float(X[row])}, "annotations": answers, "total_annotations": len(choices)}

    tasks = [task(0, "up"), task(1, "down", "down"), task(2), task(3)]
    frame = read(json.dumps(tasks), "t.json")
    assert list(frame) == ["id", "x", "mood"] and frame["mood"].dropna().tolist() == ["up", "down"]
    Campaign("t.json", "mood").tell(2, "up")
    assert json.loads(Path("t.json").read_text()) == tasks and pd.read_csv("t.labelled.csv")["mood"][2] == "up"


@pytest.mark.parametrize("unread", ["-1", "pending"])
def test_a_search_asks_about_a_class_that_may_mean_unread(unread):
    PAPERS.assign(keep=["1", "0", "1", *[unread] * 21]).to_csv("t.csv", index=False)
    with pytest.raises(InputError, match=f"has not been read.*missing='keep={unread}'"):
        Campaign("t.csv", "keep", find=1)
    assert Campaign("t.csv", "keep", find=1, missing=f"keep={unread}").status().recall.unread == 21
    assert Campaign("t.csv", "keep", find=1, classes=["1", "0", unread], new_setup=True).status().recall.unread == 0


@pytest.mark.parametrize("options", [{}, {"maximize": True}])
def test_a_word_for_a_result_to_come_is_named_with_its_option(options):
    table = pd.DataFrame({"x": X, "yield": [20.5, 31, 18, *["PENDING"] * 21]})
    with pytest.raises(InputError, match="missing='PENDING'"):
        Campaign(table, "yield", **options)
    assert Campaign(table, "yield", missing="PENDING", **options).status().unlabelled == 21


def test_words_in_a_first_batch_of_amounts_are_refused_and_block_nothing(rankone):
    pd.DataFrame({"x": X}).to_csv("t.csv", index=False)
    rankone("next", "t.csv", "--target", "y", "-n", 6, "--out", "b.csv")
    pd.read_csv("b.csv").assign(y=[12.5, "failed", "<5", 40.1, 33, 8.5]).to_csv("b.csv", index=False)
    taken = json.loads(rankone("label", "t.csv", "--target", "y", "--from", "b.csv", "--json").stdout)
    assert [answer["label"] for answer in taken["refused"]] == ["failed", "<5"]
    assert sorted(Campaign("t.csv", "y").labels) == [8.5, 12.5, 33, 40.1]


@pytest.mark.parametrize(
    ("source", "names", "choices"),
    [
        ("=Lists!$A:$A", [], ["cat", "dog"]),
        ("=Pets", [("Data!Pets", "=Lists!$A$1:$A$2"), ("Lists!Pets", "=Lists!$B$1:$B$2")], ["cat", "dog"]),
        ("=Pets", [("Lists!Pets", "=Lists!$B$1:$B$2")], []),
        ("=Pets", [("Pets", "='[1]Codes'!$A$1:$A$2")], []),
        ("=Pets", [("Pets", "=#REF!$A$1:$A$2")], []),
    ],
)
def test_a_dropdown_gives_the_right_classes_or_none(source, names, choices):
    with xlsxwriter.Workbook("t.xlsx") as book:
        sheet, lists = book.add_worksheet("Data"), book.add_worksheet("Lists")
        sheet.write_row(0, 0, ["x", "label"])
        sheet.write_column(1, 0, X)
        lists.write_column(0, 0, ["cat", "dog"])
        lists.write_column(0, 1, ["red", "blue"])
        for name in names:
            book.define_name(*name)
        sheet.data_validation("B2:B25", {"validate": "list", "source": source})
    assert dropdown(open_table("t.xlsx", ReadOptions(), ["label"]), "label") == choices


def test_other_containers_give_the_result_of_a_plain_frame():
    table = PAPERS.assign(year=np.arange(24) % 5 + 1990, y=INCLUDED)
    expected = fit(table, "y", C=1).loo.mean_loss
    by_arrow = pd.read_csv(io.StringIO(table.to_csv(index=False)), dtype_backend="pyarrow")
    lazy = pl.from_pandas(table).cast({"year": pl.Int128}).lazy()
    assert fit(by_arrow, "y", C=1).loo.mean_loss == fit(lazy, "y", C=1).loo.mean_loss == pytest.approx(expected)
    np.save("t.npy", np.column_stack([X, np.arange(24)]))
    assert read_table("t.npy").to_dict("list") == {"x1": X.tolist(), "x2": list(range(24))}
    table.to_pickle("t.pkl")
    with pytest.raises(InputError, match=r"\.pkl files are not read"):
        read_table("t.pkl")


def test_an_enum_takes_only_its_own_values():
    labels = pl.Series(["appreciated", "no", None, None], dtype=pl.Enum(["appreciated", "no"]))
    pl.DataFrame({"x": X[:4], "y": labels}).write_parquet("t.parquet")
    with pytest.raises(InputError, match="Enum"):
        Campaign("t.parquet", "y").tell(2, "a")
