"""The library's whole job, which is the command's."""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline

import rankone as library
from rankone import InputError, Note, TableEncoder, compare, fit, read_table
from rankone._models import FAMILIES

from samples import clinic
from twins import noisy_classes


@pytest.fixture
def frame(rankone):
    table = clinic()
    table.loc[10, "outcome"] = "odd"
    table.to_csv("t.csv", index=False)
    return table.assign(seen=pd.to_datetime(table.seen), outcome=table.outcome.replace("", None))


def printed(rankone, *args):
    return json.loads(rankone(*args, "--json").stdout)


@pytest.mark.slow
@pytest.mark.parametrize("model", FAMILIES)
def test_a_fit_to_a_frame_is_the_commands_json(rankone, frame, model):
    target = "income" if FAMILIES[model].predicts == "amounts" else "city" if model == "qda" else "outcome"
    expected, before = printed(rankone, "fit", "t.csv", "--target", target, "--model", model), frame.copy()
    for table in (frame, pl.from_pandas(frame), Path("t.csv")):
        assert fit(table, target, model=model).to_dict() == expected
    pd.testing.assert_frame_equal(frame, before)


def test_keywords_are_the_flags(rankone, frame):
    flags = "--l1-ratio 0.5 --C 1 --balanced --drop age --keep id --group city"
    result = fit(frame, "outcome", l1_ratio=0.5, C=1, balanced=True, drop="age", keep=["id"], group="city")
    assert result.to_dict() == printed(rankone, "fit", "t.csv", "--target", "outcome", *flags.split())
    with pytest.raises(TypeError, match=r"no option 'l1ratio' here\. Did you mean 'l1_ratio'"):
        fit(frame, "outcome", l1ratio=1)
    with pytest.raises(TypeError, match="no option 'C'"):
        compare(frame, "outcome", C=1)


@pytest.mark.parametrize("target", ["city", "change"])
@pytest.mark.slow
def test_a_comparison_is_the_commands_json(rankone, frame, target):
    ranking = compare(frame, target, drop=["outcome", "seen"])
    assert ranking.to_dict() == printed(
        rankone, "compare", "t.csv", "--target", target, "--drop", "outcome", "--drop", "seen"
    )
    advised = next(line for line in ranking.models if line.name == ranking.advised)
    alone = fit(frame, target, drop=["outcome", "seen"], **advised.options)
    np.testing.assert_array_equal(ranking.model.predict(frame), alone.model.predict(frame))
    assert "--" not in repr(ranking)


def test_rows_are_positions_whatever_the_index(frame):
    result = fit(frame.set_axis([7] * 60), "outcome")
    assert result.loo.unscored_rows.tolist() == [10]
    assert result.to_dict()["loo"]["unscored_rows"] == [12]
    assert any("row 10 ('odd')" in str(note) for note in result.notes)
    assert result.audit().rows[0].position == 10
    assert result.audit().to_dict()["rows"][0]["row"] == 12
    Path("titled.csv").write_text("A title\n\n" + Path("t.csv").read_text())
    assert fit("titled.csv", "outcome").loo.unscored_rows.tolist() == [10]


def test_notes_and_errors_have_fields_and_only_the_command_names_flags(rankone, frame):
    notes = fit(frame, "outcome", C=1).notes
    assert all(isinstance(note, Note) and "--" not in str(note) for note in notes)
    assert [note.columns for note in notes if type(note).__name__ == "IdentifiersLeftOut"] == [["id"]]
    assert "--keep" in rankone("fit", "t.csv", "--target", "outcome", "--C", 1).stderr
    frame = frame.astype({"age": object})
    frame.loc[4, "age"] = "{old}"
    with pytest.raises(InputError, match=r"row 4, column 'age': '\{old\}' is not a number.*`drop`") as caught:
        fit(frame, "outcome")
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.row, error.column, error.value, str(error)) == (4, "age", "{old}", str(caught.value))
    with pytest.raises(InputError, match="`C` is for `model='logistic', 'svm', 'kernel' or 'l2-svm'`"):
        fit(frame, "income", C=1, drop="age")


@pytest.mark.slow
def test_results_show_themselves_and_keep_text_as_text(frame):
    hostile = frame.rename(columns={"change": "<b>$x$"})
    result = fit(hostile, "outcome", C=1)
    assert "The fit converged (proved)." in repr(result)
    page = result.to_html("r.html")
    assert page == Path("r.html").read_text("utf-8")
    for html in (result._repr_html_(), result.audit()._repr_html_(), page):
        assert "<b>" not in html
        assert "<table" in html
    assert "&lt;b&gt;$x$" in result._repr_html_()


def test_a_loaded_models_summary_names_the_tables_columns(frame):
    frame = frame[frame.outcome != "odd"]
    result = fit(frame, "outcome", C=1, out="m")
    labelled = frame.dropna(subset="outcome")
    own = make_pipeline(TableEncoder(drop="outcome"), library.LogisticRegression()).fit(labelled, labelled.outcome)
    library.save(own, "own")
    released = library.load(Path(__file__).parents[1] / "released/format-1/command.rankone")
    for model in (result.model, library.load("m"), library.load("m")[-1], library.load("own")[-1], released):
        assert {"age", "city=Zürich", "seen"} <= set(model.summary().index)
    pd.testing.assert_frame_equal(library.load("m").summary(labelled, labelled.outcome), result.model.summary())


def test_a_clone_of_the_model_uses_the_same_columns_and_never_the_target(frame):
    frame = frame[frame.outcome.isin(["sick", "well"])]
    model = fit(frame, "outcome", C=1).model
    again = clone(model).fit(frame, frame.outcome)
    np.testing.assert_allclose(again.predict_proba(frame), model.predict_proba(frame), atol=1e-9)
    assert cross_val_score(model, frame, frame.outcome, cv=3).mean() > 0.6


@pytest.mark.parametrize("dtype", [bool, "boolean", object])
def test_truth_values_come_back_as_they_went_in(frame, dtype):
    model = fit(frame.assign(outcome=(frame.change > 0).astype(dtype)), "outcome", C=1).model
    assert (model.predict(frame) == (frame.change > 0)).mean() > 0.9


def test_the_encoder_takes_any_frame():
    table = pd.DataFrame(
        {
            0: pd.array([1, None, 3, 8], "Int64"),
            "grade": pd.Categorical([1, 2, 3, 1]),
            "when": pd.to_datetime(["2024-01-01", None, "2024-01-03", "2024-01-09"]).tz_localize("Asia/Tokyo"),
            "price": ["$1,000.50", "$2", None, "$3"],
            "flag": [True, False, True, True],
            "vector": [[1.0, 2], [3, 1], [0, 0], [5, 5]],
        }
    )
    encoder = TableEncoder().set_output(transform="pandas")
    found = encoder.fit_transform(table)
    assert list(found) == ["0", "grade=1", "grade=2", "grade=3", "when", "price", "flag=True", "vector[0]", "vector[1]"]
    raw = found * encoder.scale_ + encoder.centre_
    np.testing.assert_allclose(raw["0"], [1, 3, 3, 8])
    np.testing.assert_allclose(raw["price"], [1000.5, 2, 3, 3])
    np.testing.assert_allclose(raw["when"] - raw["when"][0], [0, 2, 2, 8], atol=1e-9)
    np.testing.assert_allclose(
        encoder.transform(pl.from_pandas(table.rename(columns=str).astype({"grade": int}))), found
    )
    with pytest.warns(Note, match="never saw, in 4 rows: '9'"):
        encoder.transform(table.assign(grade=9))
    with pytest.raises(ValueError, match="X has 2 features"):
        encoder.transform(np.zeros((2, 2)))


def test_read_table_gives_typed_columns_that_fit_as_the_file_does(frame):
    text = clinic().assign(change=clinic().change.map("{:.0%}".format, na_action="ignore"))
    text.loc[0, "city"] = text.city[0].upper() + " "
    Path("t.csv").write_text("Title\n" + text.to_csv(index=False, sep=";", decimal=","))
    with warnings.catch_warnings(record=True, action="always") as caught:
        found = read_table("t.csv")
    assert caught[0].message.header_row == 2
    expected = clinic().assign(seen=pd.to_datetime(clinic().seen), outcome=clinic().outcome.replace("", np.nan))
    pd.testing.assert_frame_equal(found.fillna({"outcome": np.nan}), expected, check_dtype=False)
    assert [found[name].dtype.kind for name in ("age", "income", "seen")] == ["i", "f", "M"]
    assert fit(found, "outcome").loo.mean_loss == fit("t.csv", "outcome").loo.mean_loss


def test_compare_does_not_score_a_quadratic_discriminant_that_one_row_would_change():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 3))).add_prefix("x")
    for n_rare, is_scored in ((3, True), (4, False), (5, True)):
        lines = compare(table.assign(y=np.arange(50) < n_rare), "y", only=["LDA", "QDA"]).models
        assert [own.score is not None for own in lines if own.name == "QDA"] == [is_scored]


def test_a_search_says_when_it_went_by_one_step_values_or_a_sample(monkeypatch):
    X, y = noisy_classes(200, 3)
    table = pd.DataFrame(X).add_prefix("x").assign(y=y)
    assert "by leave-one-out." in str(library.fit(table, "y"))
    monkeypatch.setattr("rankone._evaluation.pruning.SMALL_WORK", 0)
    assert "by one-step leave-one-out." in str(library.fit(table, "y"))
    monkeypatch.setattr("rankone._models.svm.family.SvmLimits.most_searched_rows", 100)
    result = library.fit(table, "y", model="svm", kernel="linear")
    assert 80 < result.search.rows < 120 and f"on a sample of {result.search.rows} rows" in str(result)
    # The score is still that of all the rows.
    exact = library.leave_one_out(result.model[-1], result.model[0].transform(table), y)
    assert result.loo.error_rate == pytest.approx(exact.mean_loss)
