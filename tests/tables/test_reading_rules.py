"""Each guess about a table gives the right value, is said, and yields to its option."""

import datetime
import gzip
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import InputError, TableEncoder, fit, load, read_table

RNG = np.random.default_rng(0)
X = RNG.normal(size=40).round(2)
Y = np.where(X + RNG.normal(size=40) > 0, "yes", "no")
ROWS = "".join(f"{x},{'uvw'[k % 3]},{y}\n" for k, (x, y) in enumerate(zip(X, Y, strict=True)))


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(content, name="t.csv", **options):
    """The frame, and what was said of it."""
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with warnings.catch_warnings(record=True, action="always") as caught:
        return read_table(name, **options), " ".join(str(warning.message) for warning in caught)


def column(cells, **options):
    frame, said = read(pd.DataFrame({"c": cells, "k": "same"}).to_csv(index=False), **options)
    return frame.c, said


def said_by(result):
    return " ".join(map(str, result.notes))


@pytest.mark.parametrize(
    ("years", "options", "first"),
    [
        ([45, 65, 76, 99], {}, 1930),
        ([95, 99, 3, 24], {}, 1930),
        ([22, 28, 33, 41, 70], {}, 1922),
        ([45, 65], {"years_from": 2000}, 2000),
    ],
)
@pytest.mark.parametrize("form", ["15/03/{:02}", "15-Mar-{:02}", "15.03.{:02}"])
def test_two_digit_years_fall_in_a_stated_century(years, options, first, form):
    found, said = column([form.format(year) for year in years], **options)
    assert found.dt.year.tolist() == [first + (year - first) % 100 for year in years]
    assert f"{first} to {first + 99}" in said


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%Y/%m/%d",
        "%d.%m.%Y",
        "%d%b%Y",
        "%B %dth, %Y",
        "%a, %d %b %Y",
        "%A %d of %B %Y",
        "%Y-%b-%d",
        "%Y年%m月%d日",
        "%b-%d-%Y",
    ],
)
@pytest.mark.parametrize("clock", ["", " %H:%M", " %I:%M:%S %p", "T%H:%M:%S+00:00"])
def test_the_usual_spellings_of_a_date(form, clock):
    times = pd.to_datetime(["2021-03-14 13:45", "2022-11-05 00:10", "1999-12-30 09:00"])
    assert column(times.strftime(form + clock))[0].tolist() == (times if clock else times.normalize()).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2021-04", "2022-10"],
        ["Apr 2021", "October 2022"],
        ["2021Q2", "Q4 2022"],
        ["Apr-21", "Oct-22"],
        ["4/2021", "10/2022"],
    ],
)
def test_a_month_or_a_quarter_is_its_first_day(cells):
    assert column(cells)[0].tolist() == pd.to_datetime(["2021-04-01", "2022-10-01"]).tolist()


@pytest.mark.parametrize(
    "cells",
    [
        ["2008-09", "2010-11", "2019-20"],
        ["Marketing 2020", "Decision 2021"],
        ["1.2.10", "1.3.11"],
        ["3D", "2D", "5S"],
        ["3A", "4B", "5A"],
        ["3m", "6m", "2w"],
        ["April 17-23", "May 1-7"],
        ["2014Q1", "2014Q2", "2014"],
        [*"23456789", "10", *"JQKA"] * 4,
        [*"123456789", "10+"],
    ],
)
def test_near_dates_and_near_units_are_categories(cells):
    assert column(cells)[0].tolist() == cells


def test_dashes_with_short_years_may_put_the_year_first():
    with pytest.raises(InputError, match="ymd"):
        column(["21-03-05", "22-11-28"])
    assert column(["21-03-05", "22-11-28"], dates="ymd")[0].dt.strftime("%F").tolist() == ["2021-03-05", "2022-11-28"]


@pytest.mark.parametrize(
    ("cells", "options", "seconds"),
    [
        (["13:45", "0:05", "27:10"], {}, [49_500, 300, 97_800]),
        (["13:45", "0:05"], {"times": "m:ss"}, [825, 5]),
        (["12:05 AM", "1:45 pm", "12 PM"], {}, [300, 49_500, 43_200]),
        (["59:30", "1:02:10", "45:00"], {}, [3570, 3730, 2700]),
        (["1:02.5", "0:59.25"], {}, [62.5, 59.25]),
        (["1h 30m", "45 min", "PT2H5S", "2 days 03:00:00"], {}, [5400, 2700, 7205, 183_600]),
    ],
)
def test_times_and_durations_are_amounts(cells, options, seconds):
    assert column(cells, **options)[0].dt.total_seconds().tolist() == seconds


def test_a_number_with_one_unit():
    cells = [f"{x + 40:.1f} mm" for x in X]
    found, said = column(cells)
    np.testing.assert_allclose(found, [float(cell[:-3]) for cell in cells])
    assert "in mm" in said
    for stray in ("4.1 cm", "4.1"):
        with pytest.raises(InputError, match=r"row 42.*not in the units"):
            column([*cells, stray])
    encoder = TableEncoder().fit(pd.DataFrame({"c": cells}))
    np.testing.assert_allclose(*(encoder.transform(pd.DataFrame({"c": [cell]})) for cell in ("41.5mm", 41.5)))
    with pytest.raises(InputError, match="with mm in training"):
        encoder.transform(pd.DataFrame({"c": ["4 cm", "5 cm", "6 cm"]}))


def test_codes_with_some_letters_are_identifiers_and_a_few_words_are_slips():
    tickets = [f"PC {k}" if k % 4 == 0 else str(113_000 + 7 * k) for k in range(40)]
    assert "identifiers: 'ticket'" in said_by(fit(pd.DataFrame({"ticket": tickets, "x": X, "y": Y}), "y"))
    with pytest.raises(InputError, match=r"'<0\.1' is not a number"):
        column([*X, "<0.1", "<0.2", "<0.3"])


def test_ticked_boxes_are_not_decimals():
    with pytest.raises(InputError, match=r"list of choices.*decimal"):
        column(["5", "1,3", "2", "3,5"])
    assert column(["5", "1,3", "2"], decimal=",")[0].tolist() == [5, 1.3, 2]
    assert column(["5", "1,3", "0,25"])[0].tolist() == [5, 1.3, 0.25]
    for cells in (["5", "1,3", "2", "1,2,4"], ["5", "1, 3", "2", "4"]):
        assert column(cells)[0].tolist() == cells


def test_a_spelling_as_common_as_its_twin_is_no_slip():
    cells = ["Aa"] * 9 + ["aa"] * 5 + ["AA"] * 6 + ["north"] * 19 + ["North"]
    found, said = column(cells)
    assert found.tolist() == [*cells[:-1], "north"]
    assert "'north', 'North' count as one" in said
    assert "stay apart" in said
    assert column(cells, spellings="keep")[0].tolist() == cells
    assert set(column(cells, spellings="merge")[0]) == {"Aa", "north"}
    model = fit(
        pd.DataFrame({"gene": cells, "y": [{"Aa": 1.5, "aa": 9.5}.get(cell, 4.5) for cell in cells]}),
        "y",
        alpha=1e-9,
        out="m",
    )
    np.testing.assert_allclose(
        load("m").predict(pd.DataFrame({"gene": ["aa", "Aa", "NORTH"]})), [9.5, 1.5, 4.5], atol=1e-6
    )
    assert model.loo.rmse < 1e-6


@pytest.mark.parametrize(("labels", "classes"), [(["Yes", "yes", "No", "NO"], 2), (["S", "s", "R", "r"], 4)])
def test_labels_that_are_words_are_one_class_in_any_case(labels, classes):
    assert len(fit(pd.DataFrame({"x": X, "y": labels * 10}), "y", C=1).classes) == classes


@pytest.mark.parametrize(
    ("code", "values"), [(-200, X + 3), (999, np.arange(20, 60)), (-1, np.arange(20, 60)), (-9999, X), (-99.9, X)]
)
def test_a_likely_code_for_a_gap_is_named_and_can_be_declared(code, values):
    table = pd.DataFrame({"x": np.where(np.arange(40) % 10, values, code), "z": X[::-1], "y": Y})
    assert f"In 'x', {code} stands far from the rest, in 4 rows" in said_by(fit(table, "y", C=1))
    clean = fit(table.replace(code, np.nan), "y", C=1)
    for missing in (code, f"x={code}"):
        assert fit(table, "y", C=1, missing=missing, out="m").to_dict() == clean.to_dict()
        np.testing.assert_array_equal(
            load("m").predict_proba(table), clean.model.predict_proba(table.replace(code, np.nan))
        )
    with pytest.raises(InputError, match="no column 'q' for `missing`"):
        fit(table, "y", missing="q=1")


@pytest.mark.parametrize("values", [X, np.exp(3 * X).round(), np.where(X > 0, 0, 1000 + X), np.arange(40) % 5 - 1])
def test_ordinary_extremes_are_not_codes(values):
    assert "stands far" not in column(values)[1]


def test_na_is_a_category_if_the_user_says_so():
    cells = ["EU", "NA", "?", "AS"]
    assert column(cells)[0].isna().tolist() == [False, True, True, False]
    assert "missing=''" in column(cells)[1]
    assert column(cells, missing="?")[0].astype(object).fillna("").tolist() == ["EU", "NA", "", "AS"]
    assert column(["1", "NA", "refused", "2", "3"], missing="refused")[0].isna().sum() == 2
    assert fit(pd.DataFrame({"x": X, "y": ["EU", "NA"] * 20}), "y", missing="").classes == ["EU", "NA"]


def test_a_model_keeps_how_each_column_was_read():
    table = pd.DataFrame(
        {"when": [f"{k % 28 + 1}/3/{45 + k}" for k in range(40)], "dose": [f"1.{k:03},5" for k in range(40)], "y": X}
    )
    table.to_csv("t.csv", index=False, sep=";")
    model = fit("t.csv", "y", years_from=2000, out="m").model
    with pytest.raises(InputError, match="not a date in the order dmy"):
        model.predict(pd.DataFrame({"when": ["02/01/65", "01/13/65"], "dose": 1020}))
    expected = model.predict(pd.DataFrame({"when": [datetime.date(2065, 7, 4)], "dose": [1020]}))
    assert load("m").predict(pd.DataFrame({"when": ["04/07/65"], "dose": ["1.020"]})) == expected


def test_a_released_model_reads_its_columns_as_it_did():
    model = load(Path(__file__).parents[1] / "released/format-1/command.rankone")
    row = pd.DataFrame({"age": [50], "income": [1e4], "change": [0], "city": ["ZÜRICH"]})
    year = datetime.date.today().year + 45
    short, full = (model[0].transform(row.assign(seen=f"3/15/{own}")) for own in (f"{year % 100:02}", year))
    np.testing.assert_array_equal(short, full)
    assert short[0, 3:6].tolist() == [0, 0, 1]
    with pytest.raises(InputError, match="the day or the month first"):
        model.predict(row.assign(seen="04/07/2024"))


@pytest.mark.parametrize(
    "more",
    [
        "How old?,Which?,Would you?\n",
        "cm,code,\n",
        'Age?,Which?,So?\n"{""Id"":1}","{""Id"":2}","{""Id"":3}"\n',
        "-,-,-\n",
    ],
)
def test_a_second_header_is_passed_over(more):
    found, said = read(f"a,b,y\n{more}{ROWS}")
    pd.testing.assert_frame_equal(found, read(f"a,b,y\n{ROWS}")[0])
    assert "header_rows" in said
    assert len(read(f"a,b,y\n{more}{ROWS}", header_rows=1, categorical="a")[0]) == 40 + more.count("\n")
    assert len(read(f"a,b,y\n{more}{ROWS}", header_rows=5)[0]) == 36 + more.count("\n")


@pytest.mark.parametrize("sep", [",", ";", "\t", " "])
def test_a_file_with_no_header(sep):
    text = "".join(f"{x}{sep}{k % 7}{sep}{y}\n" for k, (x, y) in enumerate(zip(X, Y, strict=True)))
    with pytest.raises(InputError, match=r"seems to have no header.*no_header"):
        read(text, "t.data")
    found = read(text, "t.data", no_header=True)[0]
    assert (found.x1.tolist(), found.x3.tolist()) == (X.tolist(), Y.tolist())


@pytest.mark.parametrize("header", ["0,1,2", "2019,2020,2021", "id,400.5,401.5", "2021,2020,2019"])
def test_names_may_be_numbers(header):
    found = read(f"{header}\n" + "".join(f"{k},{x},{2 * x}\n" for k, x in enumerate(X)))[0]
    assert (list(found), len(found)) == (header.split(","), 40)


def test_options_overrule_a_title_and_a_total():
    text = f"Report,for,May\na,b,y\n{ROWS}Total,u,no\n"
    found = read(text, skip_rows=1)[0]
    assert (list(found), len(found)) == (["a", "b", "y"], 40)
    assert len(read(text, skip_rows=1, all_rows=True, categorical="a")[0]) == 41


def test_a_short_row_is_named_unless_the_file_omits_its_empty_last_cells():
    assert "more cells than row 42" in read(f"a,b,y\n{ROWS}1,no\n", categorical="b")[1]
    assert read(f"a,b,y\n{ROWS}" + "1,u\n" * 10)[1] == ""
    assert "rows 43, 44" in read(f"a,b,y\n{ROWS}1,u,\n" + "1,u\n" * 10)[1]


def test_a_stray_quote_is_a_note_in_a_valid_file_and_an_error_in_any_other():
    found, said = read('t,x\n"cut,1\nb,2\n\nc",3\nd,4\n')
    assert (found.x.tolist(), "In row 2, a cell of 't'" in said) == ([3, 4], True)
    with pytest.raises(InputError, match="row 3 has a stray quote"):
        read('t;x\na;0\n"cut;1\n\nb;2\n12" pipe;3\n')


def test_repeated_names_are_numbered_and_dropped_together():
    text = "q,q,y\n" + ROWS
    assert list(read(text)[0]) == ["q", "q (2)", "y"]
    assert list(read(text, drop="q")[0]) == ["y"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8-sig", "cp850", "mac-roman", "cp932", "shift_jis"])
def test_any_encoding_that_is_named(encoding):
    word, codec = ("①髙", "cp932") if encoding in ("cp932", "shift_jis") else ("café", encoding)
    assert read(f"a,y\n1,{word}\n".encode(codec), encoding=encoding)[0].y.tolist() == [word]


def test_a_long_cell_and_an_end_of_file_mark():
    assert len(read(f"a,t\n1,{'x' * 3_000_000}\n2,b\n\x1a")[0].t[0]) == 3_000_000
    assert read("1 2\n3 4.5\x1a", "t.dat")[0].x2.tolist() == [2, 4.5]


@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
@pytest.mark.parametrize("n_rows", [50, 150_000])
def test_one_parser_at_every_size(end, n_rows):
    found = read(end.join(["y,a", *(f"{'' if k % 3 == 0 else 'u'},{k}.5" for k in range(n_rows))]))[0]
    np.testing.assert_array_equal(found.a, np.arange(n_rows) + 0.5)


def test_a_row_number_is_no_feature_though_few_rows_are_labelled():
    table = pd.DataFrame(
        {"entry": np.arange(400), "x": np.resize(X, 400), "y": np.where(np.arange(400) % 11, None, np.resize(Y, 400))}
    )
    assert fit(table, "y").columns == fit(table.sample(frac=1, random_state=0), "y").columns == ["x"]
    assert fit(table.assign(code=table.pop("entry") * 1.5), "y", id="code").columns == ["x"]


def test_an_option_never_changes_the_kind_of_target_in_silence():
    table = pd.DataFrame({"x": X, "amount": X[::-1], "grade": np.arange(40) % 4})
    with pytest.raises(InputError, match="holds amounts, but these options are for classes"):
        fit(table, "amount", l1_ratio=1)
    assert "taken as an amount" in said_by(fit(table, "grade", alpha=1))
    assert "taken as" not in said_by(fit(table, "grade", alpha=1, kind="amounts"))


def test_what_cannot_be_learned_is_refused_or_left_out_at_once():
    with pytest.raises(InputError, match="like an identifier"):
        fit(pd.DataFrame({"x": np.resize(X, 200), "y": [f"p{k}" for k in range(200)]}), "y")
    table = pd.DataFrame(
        {"x": np.resize(X, 3600), "street": [f"s{k % 1200}" for k in range(3600)], "y": np.resize(Y, 3600)}
    )
    assert "over 1,000 categories: 'street'" in said_by(fit(table, "y", model="lda", shrinkage=0.1))


def test_years_that_may_be_of_either_century_need_the_option():
    with pytest.raises(InputError, match="years_from"):
        column(["1/15/18", "5/5/29", "6/6/31"])


@pytest.mark.parametrize("first", ["wolf,north,", "<0.1,<0.1,"])
def test_a_first_row_of_rare_values_is_data(first):
    rest = ROWS.replace(",u,", ",1,").replace(",v,", ",2,").replace(",w,", ",3,") if "<" in first else "a,b,c\n" * 20
    assert len(read(f"p,q,y\n{first}\n{rest}", categorical=["p", "q"])[0]) == rest.count("\n") + 1


@pytest.mark.parametrize(
    "text", ["1.5,0.3,rare\n" + "".join(f"{x},{-x},{y}\n" for x, y in zip(X, Y, strict=True)), "0,1\n1,1\n0,0\n" * 9]
)
def test_a_rare_cell_or_a_row_of_0_and_1_makes_no_header(text):
    with pytest.raises(InputError, match="no header"):
        read(text)


def test_comments_and_footnotes_are_not_rows():
    found = read(f"# site 4, run 2, by JB\na,b,y\n{ROWS}Source: our survey\n")[0]
    pd.testing.assert_frame_equal(found, read(f"a,b,y\n{ROWS}")[0])


def test_where_case_matters_a_rare_twin_stays_apart_too():
    cells = ["AA"] * 70 + ["Aa"] * 16 + ["aa"] * 2
    assert column(cells)[0].tolist() == cells
    table = pd.DataFrame({"g": ["AA"] * 38 + ["Aa"] * 2, "x": X, "y": Y})
    assert "spellings='keep'" in said_by(fit(table, "y", C=1))


def test_a_placeholder_date_is_named_and_can_be_declared():
    cells = ["2024-01-05", "2024-02-05", "2024-03-09", "1900-01-01"]
    assert "1900-01-01 stands far" in column(cells)[1]
    assert column(cells, missing={"c": "1900-01-01"})[0].isna().tolist() == [False, False, False, True]


def test_a_declared_level_is_no_gap_and_a_frames_labels_keep_their_type():
    table = pd.DataFrame({"x": X, "y": pd.Categorical(["EU", "NA"] * 20), "code": np.where(X > 0, "1", "2")})
    assert fit(table, "y", C=1).classes == ["EU", "NA"]
    assert fit(table, "code").model.score(table, table.code) > 0.9


def test_a_duration_is_read_in_any_spelling_after_training():
    encoder = TableEncoder().fit(pd.DataFrame({"c": pd.to_timedelta([1, 5, 40], "h")}))
    found = [
        encoder.transform(pd.DataFrame({"c": [cell]}))
        for cell in (pd.Timedelta(hours=40), "40:00:00", "1 days 16:00:00")
    ]
    np.testing.assert_allclose(found, [found[0]] * 3)


def test_a_compressed_file():
    text = f"a,b,y\n{ROWS}"
    pd.testing.assert_frame_equal(read(gzip.compress(text.encode()), "t.csv.gz")[0], read(text)[0])
    with pytest.raises(InputError, match="damaged"):
        read(text, "t.csv.gz")


@pytest.mark.parametrize(
    ("foot", "n_more"),
    [
        ("Mean,4.50,25.0\nSD,2.38,12.9\n", 0),
        (",,\nn,4,4\nMedian,4.5,\nMin,2,10\nMax:,7,40\n", 0),
        ("Total,18,100\nMean,4.5,25\n", 0),
        ("SD,6.1,35\n", 1),
        ("Max,5,22\nMin,3,31\n", 2),
        ("Max,5,22\nTotal,23,122\n", 1),
    ],
)
def test_last_rows_of_statistics_are_passed_over_if_the_rows_bear_them_out(tmp_path, foot, n_more):
    path = tmp_path / "states.csv"
    path.write_text("name,dose,age\nAL,2,10\nAK,3,20\nAZ,6,30\nCA,7,40\n" + foot)
    with warnings.catch_warnings(action="ignore"):
        assert len(read_table(path)) == 4 + n_more
