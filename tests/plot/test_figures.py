import io

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.linalg import LinAlgWarning

from rankone import (
    SVC,
    BasisRegression,
    GaussianClassifier,
    LogisticRegression,
    LooSearchCV,
    audit,
    basis,
    datasets,
    leave_one_out,
    logistic_path,
    plot,
)

X, Y = datasets.make_logistic(80, [3, -2, 0], random_state=0)
WAVE = datasets.make_wave(30, random_state=0)


def drawn(figure, *args, **options):
    ax = Figure().subplots()
    assert figure(*args, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), dpi=30)
    return ax


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_search_curves_hold_the_other_settings_at_their_best():
    search = LooSearchCV(SVC(), {"C": [10, 0.1, 1], "gamma": [0.01, 1]}).fit(X, Y)
    ax = drawn(plot.search_curves, search)
    expected = [leave_one_out(SVC(C, gamma=search.best_params_["gamma"]), X, Y).mean_loss for C in (0.1, 1, 10)]
    np.testing.assert_allclose(ax.lines[0].get_xydata(), np.c_[[0.1, 1, 10], expected])
    assert (ax.get_xscale(), ax.get_ylabel()) == ("log", "error rate")
    ax = drawn(plot.search_curves, LooSearchCV(GaussianClassifier()).fit(X, Y), param="covariance")
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["tied", "full", "diag"]


def test_coefficients_are_the_summarys():
    model = LogisticRegression().fit(pd.DataFrame(X, columns=["$a_^$", "b", "c"]), Y)
    ax, summary = drawn(plot.coefficients, model, most=2), model.summary()
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["$a_^$", "b"]
    np.testing.assert_allclose(np.array(ax.collections[0].get_segments())[:, :, 0], summary[["lower", "upper"]][1:3])
    assert len(drawn(plot.coefficients, SVC(kernel="linear").fit(X, Y)).get_yticklabels()) == 3
    assert "interval" not in drawn(plot.coefficients, LogisticRegression(l1_ratio=1).fit(X, Y)).get_xlabel()


def test_the_path_leaves_out_weights_that_stay_zero():
    path = logistic_path(X, Y, [0.3, 0.01, 0.2])
    ax = drawn(plot.coefficient_path, path, names=["_a", "b", "c"])
    assert legend(ax) == ["_a", "b"]
    np.testing.assert_allclose(ax.lines[1].get_ydata(), path.coefs[[1, 2, 0], 0, 0])


def test_calibration_and_confusion_count_the_held_out_rows():
    loo = leave_one_out(LogisticRegression(), X, Y)
    high = loo.proba[:, 1] >= 0.5
    expected = [(loo.proba[side, 1].mean(), Y[side].mean()) for side in (~high, high)]
    np.testing.assert_allclose(drawn(plot.calibration, Y, loo, bins=2).collections[1].get_offsets(), expected)
    counts = [int(text.get_text()) for text in drawn(plot.confusion, Y, loo).texts]
    assert counts == pd.crosstab(Y, loo.predicted).to_numpy().ravel().tolist()


def test_residuals_and_suspects():
    loo = leave_one_out(BasisRegression(), *WAVE)
    np.testing.assert_allclose(drawn(plot.residuals, WAVE[1], loo).collections[0].get_offsets()[:, 1] ** 2, loo.loss)
    rows = audit(LogisticRegression(), X, Y)
    ax = drawn(plot.suspects, rows)
    assert ax.texts[0].get_text() == str(rows.row.iloc[0])
    assert sum(len(points.get_offsets()) for points in ax.collections) == 80


def test_the_band_and_its_picks():
    model = BasisRegression(basis.Polynomial(5)).fit(*WAVE)
    ax = drawn(plot.predictive_band, model, *WAVE, picks=[[0.5], [2.0]])
    mean, std = model.predict([[2.0]], return_std=True)
    corners = ax.collections[0].get_paths()[0].vertices
    assert np.ptp(corners[corners[:, 0] == 2, 1]) == pytest.approx(4 * std[0])
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(mean[0])
    assert [line.get_xdata()[0] for line in ax.lines[1:]] == [0.5, 2.0]
    with pytest.warns(LinAlgWarning, match="rank"):
        model.fit(WAVE[0][:3], WAVE[1][:3])
    ax = drawn(plot.predictive_band, model, box=(-1, 1))
    # An infinite band leaves the curve readable.
    assert np.ptp(ax.get_ylim()) == pytest.approx(3 * np.ptp(ax.lines[0].get_ydata()))


def test_learning_curves_and_history():
    ax = drawn(plot.learning_curves, [10, 20], {"a": [[1, 2], [3, 4]], "b": [0, 1]})
    assert (ax.lines[0].get_ydata().tolist(), len(ax.collections), legend(ax)) == ([2, 3], 1, ["a", "b"])
    models = {solver: LogisticRegression(solver=solver).fit(X, Y) for solver in ("gradient", "newton")}
    ascent, level = drawn(plot.solver_history, models).lines
    assert legend(drawn(plot.solver_history, list(models.values()))) == list(models)
    np.testing.assert_array_equal(ascent.get_ydata(), models["gradient"].history_["objective"])
    assert level.get_ydata()[0] == models["newton"].certificate_.objective


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ax: plot.calibration(Y, leave_one_out(SVC(), X, Y), ax=ax), "probability=True"),
        (lambda ax: plot.confusion(Y[:5], leave_one_out(SVC(), X, Y), ax=ax), "5 labels"),
        (lambda ax: plot.confusion(Y + 2, leave_one_out(SVC(), X, Y), ax=ax), "but the classes are"),
        (lambda ax: plot.predictive_band(BasisRegression().fit(X, Y), ax=ax), "one column"),
        (lambda ax: plot.learning_curves([1, 2], {"a": [1]}, ax=ax), "2 sizes"),
        (lambda ax: plot.coefficient_path(logistic_path(X, np.arange(80) % 3, [1]), ax=ax), "one of the classes"),
    ],
)
def test_what_cannot_be_drawn_says_why(call, message):
    with pytest.raises(ValueError, match=message):
        call(Figure().subplots())
