from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rankone import SVC, GaussianClassifier, LogisticRegression
from rankone.geometry import boundary, classes_without_region, softmax_can_draw

from twins import noisy_classes

seeds = st.integers(0, 2**32 - 1)
OPPOSITE, ORIGIN, UNIT = [(1, 1), (-1, -1)], [(0, 0), (0, 0)], [(1, 1), (1, 1)]
WORKED = [
    (OPPOSITE, UNIT, 0.5, "line", lambda x, y: x + y),
    (OPPOSITE, UNIT, 0.995, "line", lambda x, y: x + y + 2.646652),
    (OPPOSITE, [(1, 1), (2, 1)], 0.5, "parabola", lambda x, y: -(x**2) / 4 + 1.5 * x + 2 * y + 0.096574),
    (ORIGIN, [(4, 2), (1, 2)], 0.5, "parallel_lines", lambda x, y: abs(x) - 1.359556),
    (UNIT, [(1, 1), (2, 2)], 0.5, "circle", lambda x, y: np.hypot(x - 1, y - 1) - 1.665109),
    ([(-2, 1), (1, 1)], [(1, 0.5), (2, 4)], 0.5, "ellipse", lambda x, y: 0),
    (ORIGIN, [(2, 1), (1, 3)], 0.5, "hyperbola", lambda x, y: x**2 / 4 - y**2 / 3 + 0.202733),
    (ORIGIN, [(2, 1), (1, 2)], 0.5, "crossing_lines", lambda x, y: abs(x) - abs(y)),
    (UNIT, UNIT, 0.51, "none", None),
    (UNIT, UNIT, 0.5, "tie", None),
    (ORIGIN, [(1, 1), (2, 2)], 1 / 3, "none", None),
    (OPPOSITE, UNIT, 0, "none", None),
]


def gaussians(means, variances, priors=None):
    return GaussianClassifier.from_parameters(means, [np.diag(row) for row in variances], priors)


def worked(kind):
    return next(boundary(gaussians(*case[:2], [case[2], 1 - case[2]])) for case in WORKED if case[3] == kind)


@pytest.mark.parametrize(("means", "variances", "prior", "kind", "curve"), WORKED)
def test_worked_boundaries(means, variances, prior, kind, curve):
    model = gaussians(means, variances, [prior, 1 - prior])
    found, probes = boundary(model), np.random.default_rng(0).normal(size=(20, 2))
    expanded = np.vecdot(probes @ found.quadratic, probes) + probes @ found.linear + found.constant
    assert found.kind == kind
    assert expanded == pytest.approx(model.decision_function(probes), abs=1e-12)
    pieces = found.points()
    assert len(pieces) == (0 if curve is None else 2 if kind.endswith(("lines", "hyperbola")) else 1)
    for piece in pieces:
        assert len(piece) > 50
        assert np.abs(model.decision_function(piece)).max() < 1e-9
        assert np.abs(curve(*piece.T)).max() < 1e-6


@pytest.mark.parametrize("case", WORKED, ids=lambda case: case[3])
@given(angle=st.floats(0, 7), power=st.floats(-8, 8), distance=st.sampled_from([0, 1, 1e3, 1e6]))
def test_kind_survives_rotation_translation_and_scaling(case, angle, power, distance):
    means, variances, prior, kind, _ = case
    move = 10**power * np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    covariances = [move @ np.diag(row) @ move.T for row in variances]
    model = GaussianClassifier.from_parameters(
        (means + distance * np.array([0.3, -0.7])) @ move.T, covariances, [prior, 1 - prior]
    )
    assert boundary(model).kind == kind
    assert all(np.abs(model.decision_function(piece)).max() < 1e-7 for piece in boundary(model).points(20))


def test_centres_axes_and_equations():
    circle, ellipse, hyperbola, lines = map(worked, ["circle", "ellipse", "hyperbola", "parallel_lines"])
    assert [*circle.centre, *circle.axes] == pytest.approx([1, 1, 1.665109, 1.665109], abs=1e-6)
    assert lines.axes == pytest.approx([1.359556, np.inf], abs=1e-6)
    assert hyperbola.directions.tolist() == [[0, 1], [1, 0]] and ellipse.axes[0] > ellipse.axes[1]
    for conic, count in ((ellipse, 2), (hyperbola, 1), (lines, 1)):
        assert conic(conic.centre + conic.axes[:count, None] * conic.directions[:count]) == pytest.approx(0, abs=1e-9)
    assert np.sign(ellipse([ellipse.centre, (-2, 1), (1, 1)])).tolist() == [-1, -1, 1]
    assert worked("parabola").equation == "0.25·x² - 1.5·x - 2·y - 0.09657359 = 0"
    assert (worked("none").winner, worked("tie").equation, worked("line").centre) == (0, "0 = 0", None)
    far = boundary(gaussians([(1.7e9, 0), (1.7e9, 0)], [(1, 1), (2, 2)]))
    assert far.equation == "0.25·(x - 1700000000)² + 0.25·y² - 0.6931472 = 0"


def test_kinds_in_mixed_units_and_other_dimensions():
    assert boundary(gaussians([(1e9, 1e-9), (-1e9, -1e-9)], [(1e18, 1e-18), (2e18, 1e-18)])).kind == "parabola"
    assert boundary(gaussians(OPPOSITE, [(1, 1), (1 + 1e-7, 1 + 2e-7)])).kind == "ellipse"
    assert boundary(gaussians(np.eye(3)[:2], [(1, 1, 1), (1, 1, 2)])).kind == "quadric"
    cuts = boundary(gaussians([[0], [0]], [[4], [1]]))
    assert cuts.kind == "two_points" and np.ravel(cuts.points()) == pytest.approx([-1.359556, 1.359556], abs=1e-6)


@pytest.mark.parametrize(
    ("variances", "n_lines"), [([(1, 1)] * 3, 3), ([(4, 1), (1, 1), (1, 1)], 1), ([(1, 3), (4, 1), (1, 2)], 0)]
)
def test_three_classes(variances, n_lines):
    model = gaussians([(0, 0), (0, 5), (5, 5)], variances)
    assert [boundary(model, pair).kind for pair in combinations(range(3), 2)].count("line") == n_lines
    assert classes_without_region(model) == [] and softmax_can_draw(model) == (n_lines == 3)
    without_first = gaussians(model.means_, variances, [0, 0.5, 0.5])
    assert classes_without_region(without_first) == [0] and softmax_can_draw(without_first) == (n_lines > 0)


@pytest.mark.parametrize(
    "model", [LogisticRegression(), GaussianClassifier(), GaussianClassifier("full"), SVC(kernel="linear")]
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_fitted_models_in_either_order(model, n_classes):
    X, codes = noisy_classes(90, 4, n_classes)
    frame, y = pd.DataFrame(X + 3, columns=list("pqrs")), np.array(list("abc"))[codes]
    found, decision = boundary(model.fit(frame, y), ("b", "a")), model.decision_function(frame)
    if n_classes == 3 and isinstance(model, SVC):
        decision = SVC(kernel="linear").fit(frame[codes < 2], y[codes < 2]).decision_function(frame)
    expected = -decision if decision.ndim == 1 else decision[:, 0] - decision[:, 1]
    assert found(frame) == pytest.approx(expected, abs=1e-6) and "·q" in found.equation
    assert boundary(model, ["a", "b"])(frame) == pytest.approx(-expected, abs=1e-6)
    assert softmax_can_draw(model) == (found.kind == "hyperplane" and (n_classes == 2 or not isinstance(model, SVC)))
    with pytest.raises(ValueError, match="two different labels"):
        boundary(model, ("a", "z"))


def test_a_kernel_is_refused():
    with pytest.raises(TypeError, match="linear SVC"):
        boundary(SVC().fit(*noisy_classes(20, 2)))


@pytest.mark.parametrize("width", [1, 2, 5])
@pytest.mark.parametrize("middle_variance", [1, 0.8])
def test_a_class_squeezed_out_by_two_others(width, middle_variance):
    means, variances = np.outer([-1, 0, 1], np.eye(width)[0]) + 1e6, np.ones((3, width))
    variances[1, 0] = middle_variance
    assert classes_without_region(gaussians(means, variances, [0.45, 0.1, 0.45])) == [1]
    assert classes_without_region(gaussians(means, variances)) == []
    assert softmax_can_draw(gaussians(means, variances))
    variances[1, 0] = 1.5
    assert not softmax_can_draw(gaussians(means, variances))


def test_softmax_regions():
    assert classes_without_region(LogisticRegression.from_parameters([[-1], [0], [1]], [0, 0, 0])) == [1]
    assert classes_without_region(LogisticRegression.from_parameters([[-1], [0], [1]], [0, 1e-9, 0])) == []
    assert classes_without_region(gaussians(UNIT, UNIT)) == [0, 1]


@given(seeds, st.integers(1, 3), st.booleans())
def test_regions_agree_with_brute_force(seed, width, tied):
    rng = np.random.default_rng(seed)
    n_classes = 3 if width == 3 else 5
    roots = np.eye(width) + 0.3 * rng.normal(size=(n_classes, width, width)) * (not tied)
    model = GaussianClassifier.from_parameters(
        rng.normal(size=(n_classes, width)), roots @ roots.mT, log_priors=3 * rng.normal(size=n_classes)
    )
    probes = rng.normal(size=(60_000, width)) * 10 ** rng.uniform(0, 4, (60_000, 1))
    seen, empty = set(model.predict(probes)), set(classes_without_region(model))
    assert not seen & empty
    for unseen in set(range(n_classes)) - seen - empty:
        # A thin region: climb to it from the nearest misses.
        near = probes
        for step in 0.7 ** np.arange(40):
            logits = model.decision_function(near)
            leads = (logits[:, unseen] - np.delete(logits, unseen, 1).max(1)) / (1 + np.vecdot(near, near)) ** (
                1 - tied / 2
            )
            near = np.repeat(near[np.argsort(-leads)[:50]], 40, axis=0)
            near += step * rng.normal(size=near.shape) * (1 + np.abs(near))
        assert leads.max() > 0
