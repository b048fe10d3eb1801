"""Conformal and TableEncoder keep scikit-learn's conventions."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn import config_context
from sklearn.base import is_classifier, is_regressor
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

from rankone import BasisRegression, Conformal, InputError, LogisticRegression, TableEncoder, datasets, load, save

from samples import messages

X, Y = datasets.make_gaussians(60, random_state=1)
FRAME = pd.DataFrame({"id": [f"row{number}" for number in range(60)], "a": X[:, 0], "b": X[:, 1], "batch": 1})


@parametrize_with_checks([Conformal(LogisticRegression()), Conformal(BasisRegression()), TableEncoder()])
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_conformal_is_what_its_estimator_is():
    assert is_classifier(Conformal(LogisticRegression())) and is_regressor(Conformal(BasisRegression()))
    assert not hasattr(Conformal(BasisRegression()).fit(X, Y), "predict_proba")
    order = np.argsort(Y)
    scores = [
        cross_val_score(model, X[order], Y[order], cv=2)
        for model in (LogisticRegression(), Conformal(LogisticRegression()))
    ]
    np.testing.assert_array_equal(*scores)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pa.table])
def test_the_encoder_records_every_column_and_needs_only_those_it_uses(convert, tmp_path):
    model = make_pipeline(TableEncoder(), LogisticRegression()).fit(convert(FRAME), Y)
    save(model, tmp_path / "m")
    for fitted in (model, load(tmp_path / "m")):
        assert (fitted.n_features_in_, fitted.feature_names_in_.tolist()) == (4, ["id", "a", "b", "batch"])
        assert fitted[0].get_feature_names_out(FRAME.columns).tolist() == ["a", "b"]
        np.testing.assert_array_equal(fitted.predict(FRAME[["b", "a"]]), model.predict(FRAME))


def test_an_array_or_numbered_columns_have_no_names():
    encoder = TableEncoder().fit(FRAME)
    for given in (X, pd.DataFrame(X)):
        np.testing.assert_allclose(encoder.fit_transform(given), (X - X.mean(axis=0)) / X.std(axis=0))
        np.testing.assert_allclose(encoder.transform(X), encoder.transform(given))
        assert encoder.n_features_in_ == 2 and not hasattr(encoder, "feature_names_in_")


def test_frames_come_out_of_plain_columns_and_text_says_why_not():
    assert TableEncoder().set_output(transform="pandas").fit_transform(FRAME).columns.tolist() == ["a", "b"]
    texts = messages(30)[["message"]]
    with pytest.raises(InputError, match="text in column 'message'"):
        TableEncoder().set_output(transform="pandas").fit_transform(texts)
    with config_context(transform_output="pandas"):
        with pytest.raises(InputError, match="set_output"):
            TableEncoder().fit(texts).transform(texts)
        assert TableEncoder().set_output(transform="default").fit_transform(texts).shape[0] == 30
