"""predict.py reads each kind of cell as rankone does."""

import datetime
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import rankone as r
from rankone._storage.export.runtime.dates import read_dates
from rankone._tables.cells.dates import to_dates, to_days

from exports import assert_same, module_in, packages_needed
from networks import modules, write_model
from samples import messages, photos

RANDOM = np.random.default_rng(0)
COUNT = 80


def shop():
    amounts = RANDOM.normal(size=(4, COUNT))
    table = pd.DataFrame(
        {
            "price": [f"${2000 + 500 * amount:,.2f}" for amount in amounts[0]],
            "rate": [f"{20 + 4 * amount:.1f}%" for amount in amounts[1]],
            "depth": [f"{40 + 5 * amount:.1f} mm".replace(".", ",") for amount in amounts[2]],
            "age": np.where(np.arange(COUNT) % 9, RANDOM.integers(20, 70, COUNT), -999),
            "town": RANDOM.choice(["Zürich", "New York", "None", ""], COUNT),
            "grade": RANDOM.choice(["a", "A", "b"], COUNT),
            "paid": RANDOM.choice(["TRUE", "FALSE"], COUNT),
            "seen": [f"{day}/{day % 12 + 1}/23" for day in RANDOM.integers(1, 29, COUNT)],
            "took": [f"{hour}:{hour + 20}" for hour in RANDOM.integers(1, 20, COUNT)],
        }
    )
    return table.assign(sold=np.where(amounts.sum(axis=0) > 0, "yes", "no"))


UNTIDY = pd.DataFrame(
    {
        " PRICE": ["1,900.5", "($20)", "$ 2 100", "n/a", "２１００", "2e3"],
        "rate": ["20%", " 18.5 % ", "", "0", "-", "31%"],
        "depth": ["41,5 mm", "39mm", "NA", "1.041,5 mm", "40 mm", "?"],
        "age": ["-999", "-999.0", "45", " 45 ", "null", "+30"],
        "town": [" new  york", "ZU\u0308RICH", "none", "Paris", "N/A", ""],
        "grade": ["a", "A", "B", "c", "", " A "],
        "paid": ["true", "False", "", "maybe", "TRUE", "NA"],
        "seen": ["3/4/23", "2023-04-03", "5 March 2023 6:30 pm", "", "2023-05-01T10:00:00+02:00", "Q2 2023"],
        "took": ["1:30", "2h 15m", "7 pm", "", "0:00:59.5", "1 day, 2:00:00"],
    }
)


@pytest.fixture(scope="module")
def shop_model():
    return r.fit(shop(), "sold", model="logistic", C=1.0).model


@pytest.fixture(scope="module")
def predict(shop_model, tmp_path_factory):
    return module_in(r.export(shop_model, tmp_path_factory.mktemp("shop")).folder).predict


def test_untidy_cells_in_one_call_and_row_by_row(shop_model, predict, rankone):
    r.save(shop_model, "m.rankone")
    found = assert_same(rankone, UNTIDY)
    assert len(shop_model[0].columns_) == len(UNTIDY.columns)
    for row, together in zip(UNTIDY.to_dict("records"), found, strict=True):
        assert predict([row]) == [pytest.approx(together)]
    assert packages_needed("out") == {"numpy", "onnxruntime"}


def test_no_row_changes_how_another_is_read(predict):
    row = UNTIDY.iloc[0].to_dict() | {" PRICE": "$1,200"}
    assert predict([row, row | {" PRICE": "3,5"}])[0] == pytest.approx(predict([row | {" PRICE": 1200}])[0])


def test_cells_of_pythons_own_types(predict):
    typed = UNTIDY.iloc[0].to_dict() | {"town": "", "grade": "", "rate": "20%", "depth": "41,5", "age": "45"}
    native = {" PRICE": 1900.5, "rate": 0.2, "depth": np.float32(41.5), "age": np.int64(45), "town": None}
    native |= {"grade": np.nan, "paid": True, "seen": datetime.date(2023, 4, 3), "took": datetime.timedelta(hours=1.5)}
    assert predict([native]) == predict([typed])
    assert predict([]) == []


@pytest.mark.parametrize(
    ("name", "cell", "problem"),
    [
        ("age", "4o", "not a number"),
        ("age", "inf", "not a number"),
        ("age", "1,234", "could be 1234 or 1.234"),
        ("age", "40%", "without units"),
        ("rate", "20", "in %"),
        ("depth", "4 cm", "in mm"),
        (" PRICE", "€5", r"in \$"),
        ("seen", "4/13/23", "not a date in the order dmy"),
        ("seen", "30/2/23", "not a date"),
        ("took", "long", "not a time"),
        ("took", 90, "not a time"),
    ],
)
def test_a_cell_that_cannot_be_read_is_named(predict, name, cell, problem):
    good = UNTIDY.iloc[2].to_dict()
    with pytest.raises(ValueError, match=rf"rows\[1\], column '{name.strip().lower()}'.*{problem}"):
        predict([good, good | {name: cell}])


def test_a_column_that_no_row_has_is_named(predict):
    with pytest.raises(ValueError, match="needs the column 'age'"):
        predict(UNTIDY.drop(columns="age").to_dict("records"))
    with pytest.raises(TypeError, match="list of dicts"):
        predict(UNTIDY.iloc[0].to_dict())


def test_every_form_of_date_has_rankones_value():
    days = ["2024-02-29", "2024/3/1", "2024年3月1日", "1.3.2024", "01-03-24", "Fri, 1st of March '24", "Mar 1, 1969"]
    times = ["", " 0:05", "T23:59:59.25Z", " 12:10 am", " 12:10 PM", " at 18.05.30", " 6:00 -03:30", " 6:00+0100"]
    cells = [day + time for day in days for time in times] + ["Sept 2021", "2021-07", "2021 Q4", "7/2021"]
    column = {"name": "day", "missing": [], "order": "dmy", "first_year": 1950, "placeholders": []}
    assert read_dates(cells, column) == pytest.approx(to_days(to_dates(pd.Series(cells), "dmy", 1950)), abs=1e-9)


def test_untidy_text_in_two_columns(rankone):
    table = messages(90).assign(title=messages(90, seed=1).message.str[:30])
    r.save(r.fit(table, "topic", text=["title", "message"]).model, "m.rankone")
    odd = ["", "N/A", "a", "CARD’S  phone!! ＬＯＡＮ", "信用卡 card 😀", "card\ncard\tcard", "İß zzz", "'=1+1"]
    assert_same(rankone, pd.DataFrame({"message": odd, "title": odd[::-1], "id": range(8)}), tolerance=2e-5)
    assert_same(rankone, table[["message"]][:5], tolerance=2e-5)
    assert packages_needed("out") == {"numpy", "onnxruntime"}
    with pytest.raises(ValueError, match="needs the column 'title'"):
        module_in("out").predict([{"message": "card", "heading": "card"}])


def test_embedded_text(rankone):
    settings = {
        "modules.json": modules("Transformer", "Pooling"),
        "1_Pooling/config.json": {"pooling_mode_max_tokens": True, "include_prompt": False},
        "config_sentence_transformers.json": {"prompts": {"q": "phone "}, "default_prompt_name": "q"},
    }
    write_model(Path("net"), settings)
    table = messages(60).assign(id=range(60))
    r.save(r.fit(table[:45], "topic", embed="net").model, "m.rankone")
    table.loc[50, "message"] = ""
    assert_same(rankone, table[45:], tolerance=2e-5)
    assert packages_needed("out") == {"numpy", "onnxruntime", "tokenizers"}
    assert str(Path.cwd()).encode() not in Path("out/model.onnx").read_bytes() + Path("out/README.md").read_bytes()


def test_vectors_as_lists_as_json_and_as_entries(tmp_path):
    codes = np.arange(60) % 3
    vectors = (RANDOM.normal(size=(60, 12)) + RANDOM.normal(size=(3, 12))[codes]).round(2)
    model = r.fit(pd.DataFrame({"v": list(vectors[:45]), "kind": codes[:45]}), "kind").model
    predict = module_in(r.export(model, tmp_path).folder).predict
    vectors[50, 3] = np.nan
    expected = model.predict_proba(pd.DataFrame({"v": list(vectors[45:])}))
    for form in (
        lambda vector: {"v": vector},
        lambda vector: {"v": json.dumps(vector.tolist())},
        lambda vector: {f"v[{place}]": str(entry) for place, entry in enumerate(vector)},
    ):
        found = pd.DataFrame(predict(map(form, vectors[45:])))
        assert found.filter(like="p_").to_numpy() == pytest.approx(expected, abs=1e-5)
    assert set(predict([{"v": None}])[0].values()) == {None}
    with pytest.raises(ValueError, match="list of 12"):
        predict([{"v": [1, 2]}])


@pytest.mark.slow
def test_images(rankone):
    table = photos(Path())
    table[:18].to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "shape", "--out", "m.rankone")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.open(table.image[19]).resize((1500, 1100)).convert("CMYK").save("turned.jpg", exif=turned)
    Path("damaged.png").write_text("no picture")
    new = pd.DataFrame({"image": [*table.image[18:], "turned.jpg", "damaged.png", "absent.png"]})
    found = assert_same(rankone, new, tolerance=1e-4)
    assert [row["prediction"] is None for row in found[-3:]] == [False, True, True]
    assert module_in("out").predict([{"image": Path("turned.jpg").read_bytes()}]) == [pytest.approx(found[-3])]
    assert packages_needed("out") == {"numpy", "onnxruntime", "PIL"}
