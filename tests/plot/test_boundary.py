import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.colors import to_rgb
from matplotlib.contour import ContourSet
from matplotlib.figure import Figure
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from rankone import SVC, GaussianClassifier, LogisticRegression, LooSearchCV, ThresholdClassifier, plot

from twins import noisy_classes


def drawn(*args, **options):
    ax = Figure().subplots()
    assert plot.boundary(*args, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


def of_kind(ax, kind):
    return [item for item in ax.collections if isinstance(item, kind)]


@pytest.mark.parametrize(
    "model",
    [
        LooSearchCV(LogisticRegression()),
        GaussianClassifier("full"),
        SVC(kernel="linear"),
        make_pipeline(StandardScaler(), SVC()),
        ThresholdClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
@pytest.mark.parametrize(("width", "n_classes"), [(1, 2), (1, 3), (2, 3), (4, 2)])
@pytest.mark.slow
def test_regions_are_named_and_text_stays_text(model, width, n_classes):
    X, codes = noisy_classes(80, width, 2 if isinstance(model, ThresholdClassifier) else n_classes, strength=5)
    frame, y = pd.DataFrame(X).add_prefix("$\\bad_"), np.array(["$a_$", "_b", "c"])[codes]
    ax = drawn(model.fit(frame, y), frame, y)
    assert {text.get_text() for text in ax.texts} >= set(model.predict(frame))
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == ["$a_$", "_b"]
    assert ("Projection of 4 columns" in ax.get_xlabel()) == (width == 4)


@pytest.mark.parametrize("n_classes", [3, 25])
def test_each_class_has_one_colour_of_its_own(n_classes):
    y = np.arange(10 * n_classes) % n_classes
    X = np.column_stack([y // 5, y % 5]) + 0.1 * noisy_classes(len(y), 2)[0]
    ax = drawn(GaussianClassifier().fit(X, y), X, y)
    regions = [to_rgb(item.get_facecolor()[0]) for item in of_kind(ax, ContourSet) if item.filled]
    assert regions == [to_rgb(item.get_facecolor()[0]) for item in of_kind(ax, PathCollection)]
    assert len(set(regions)) == n_classes and len(ax.patches) == 2 * n_classes


def test_a_linear_projection_puts_each_row_in_its_true_region():
    X, y = noisy_classes(100, 6, 3)
    model = LogisticRegression().fit(X, y)
    ax = drawn(model, X, model.predict(X))
    regions = [item for item in of_kind(ax, ContourSet) if item.filled]
    for region, points in zip(regions, of_kind(ax, PathCollection), strict=True):
        assert region.get_paths()[0].contains_points(points.get_offsets()).all()
    assert "Slice with the other 4 columns" in drawn(model, X, features=[1, 3]).get_xlabel()


def test_support_vectors_are_circled_and_slacks_end_on_the_margin():
    X, y = noisy_classes(50, 2)
    model = SVC(kernel="linear").fit(X, y)
    ax = drawn(model, X, y)
    assert (of_kind(ax, PathCollection)[-1].get_offsets() == model.support_vectors_).all()
    ends = np.array(of_kind(ax, LineCollection)[0].get_segments())[:, 1]
    assert len(ends) == np.count_nonzero(model.slack_)
    assert np.abs(model.decision_function(ends)) == pytest.approx(1, abs=0.05)
    assert not of_kind(drawn(model, X[::-1], y[::-1]), LineCollection)


def test_slacks_run_to_a_margin_that_lies_outside_the_picture():
    X, y = noisy_classes(50, 2)
    model = SVC(0.001, kernel="linear").fit(X, y)
    ends = np.array(of_kind(drawn(model, X, y), LineCollection)[0].get_segments())[:, 1]
    assert len(ends) == np.count_nonzero(model.slack_)
    assert np.abs(model.decision_function(ends)) == pytest.approx(1, abs=0.05)


def test_models_without_rows():
    assert len(drawn(GaussianClassifier.from_parameters(np.eye(3), np.eye(3), [0.5, 0.5, 0])).texts) == 2
    assert len(drawn(LogisticRegression.from_parameters([1, 2], -500)).texts) == 2
    assert not drawn(GaussianClassifier.from_parameters(np.ones((2, 2)), np.eye(2))).texts


@pytest.mark.parametrize(
    ("options", "message"),
    [({"features": [0, 0]}, "different columns"), ({"box": [0, 1]}, "low, high"), ({"y": ["z"] * 20}, "'z'")],
)
def test_bad_arguments(options, message):
    X, y = noisy_classes(20, 2)
    with pytest.raises(ValueError, match=message):
        drawn(LogisticRegression().fit(X, y), X, **options)
