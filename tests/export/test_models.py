"""Every model gives the same from its graph as from itself."""

import numpy as np
import onnxruntime
import pandas as pd
import pytest
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import rankone as r
from rankone import kernels
from rankone._core.graph import Graph
from rankone._core.graph_rows import GraphBlock, GraphRows
from rankone._models import families
from rankone.basis import Polynomial, Radial
from rankone.kernels._graph import kernel_values

from exports import assert_same, module_in
from samples import clinic, messages, tickets

RANDOM = np.random.default_rng(0)
X = pd.DataFrame(RANDOM.normal(size=(70, 4)) * [1, 2, 1, 1] + [0, 0, 3, 0], columns=list("abcd"))
NEW = X[:25] + RANDOM.normal(size=(25, 4))
AMOUNTS = np.sin(2 * X.a) + X.b * X.d + RANDOM.normal(size=70) / 5
TARGETS = {2: (AMOUNTS > 0).to_numpy(), 4: pd.qcut(AMOUNTS, 4, labels=False).to_numpy(), None: AMOUNTS}
KERNELS = [
    kernels.RBF(0.3),
    kernels.Laplace(0.2),
    kernels.Additive(0.5),
    kernels.Polynomial(3, 0.2, 1.0),
    2 * kernels.RBF(0.1) * kernels.Linear() + kernels.Delta(),
]


def scores_of(model, rows):
    graph = Graph()
    values = model.to_graph(GraphRows.of(graph.input("x", float, rows.shape[1]), rows.shape[1])).values
    return run(graph, values, x=rows)


def run(graph, tensor, **inputs):
    graph.output("out", tensor, float, None)
    return onnxruntime.InferenceSession(graph.serialised({})).run(None, inputs)[0]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(
    "model",
    [
        r.LogisticRegression(),
        r.L2SVC(),
        r.SVC(kernel="linear"),
        r.SVC(),
        r.SVC(kernel=KERNELS[3]),
        r.KernelLogisticRegression(),
        r.KernelLogisticRegression(kernel=kernels.Linear()),
        r.AutoClassifier(),
        *(family.build({}) for family in families() if family.decisions == "gaussian"),
    ],
    ids=str,
)
def test_a_classifiers_decisions(model, n_classes):
    model.fit(X.to_numpy(), TARGETS[n_classes])
    rows = NEW.to_numpy()
    assert scores_of(model, rows).squeeze() == pytest.approx(model.decision_function(rows), abs=1e-8)


@pytest.mark.parametrize(
    "model",
    [
        r.BasisRegression(),
        r.BasisRegression(Polynomial(3), alpha=0),
        r.BasisRegression(Polynomial(2, interactions=False), alpha=1, fit_intercept=False),
        r.BasisRegression(Radial(6), alpha=0.1),
        r.KernelRegression(),
        r.KernelRegression(n_landmarks=20),
        r.L2SVR(),
        r.AutoRegressor(),
    ],
    ids=str,
)
def test_a_regressors_amounts(model):
    model.fit(X.to_numpy(), AMOUNTS)
    assert scores_of(model, NEW.to_numpy())[:, 0] == pytest.approx(model.predict(NEW.to_numpy()), abs=1e-8)


def test_gaussian_classes_with_more_columns_than_rows():
    rows = RANDOM.normal(size=(12, 30))
    rows[:, 4] = 1
    qda = next(family for family in families() if family.name == "qda").build({})
    model = qda.set_params(shrinkage=0.3).fit(rows, np.arange(12) % 3)
    assert scores_of(model, rows + 0.1) == pytest.approx(model.decision_function(rows + 0.1))


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("stored", [np.asarray, sparse.csr_array])
def test_kernels_of_dense_and_listed_features(kernel, stored):
    points = X.to_numpy()[:9] * (RANDOM.random((9, 4)) < 0.6)
    points[3] = 0
    rows = np.vstack([points[:4], NEW.to_numpy()[:3]])
    graph = Graph()
    listed = GraphBlock(3, graph.input("values", float, "n"), graph.input("places", np.int64, "n"))
    values = kernel_values(
        kernel, GraphRows(graph, [GraphBlock(1, graph.input("x", float, 1)), listed]), stored(points)
    )
    padded = np.column_stack([rows[:, 1:], np.zeros(7)])
    found = run(graph, values, x=rows[:, :1], values=padded, places=np.tile([0, 1, 2, 0], (7, 1)))
    assert found == pytest.approx(kernel(rows, points), abs=1e-5)
    assert graph.n_rows_held == 9


@pytest.mark.parametrize(
    "model",
    [
        make_pipeline(StandardScaler(), MinMaxScaler(clip=True), r.SVC(probability=True)),
        pytest.param(make_pipeline(RobustScaler(), MaxAbsScaler(), r.L2SVC()), marks=pytest.mark.slow),
        pytest.param(r.LooSearchCV(r.LogisticRegression(), {"C": [0.1, 1.0]}), marks=pytest.mark.slow),
        r.ThresholdClassifier(),
    ],
    ids=str,
)
def test_pipelines_and_wrappers_of_a_frame(model, tmp_path):
    r.export(model.fit(X, TARGETS[2]), tmp_path)
    predict = module_in(tmp_path).predict
    found = pd.DataFrame(predict(NEW.to_dict("records")))
    assert found["prediction"].tolist() == model.predict(NEW).tolist()
    if hasattr(model, "predict_proba"):
        assert found[["p_False", "p_True"]].to_numpy() == pytest.approx(model.predict_proba(NEW))
    with pytest.raises(ValueError, match=r"rows\[0\], column 'a'"):
        predict([{"a": None, "b": 1, "c": 1, "d": 1}])


@pytest.mark.parametrize(
    ("model", "named"),
    [
        (r.BasisRegression(np.cos), "the basis cos"),
        (r.KernelRegression(kernel=kernels.FeatureMap(np.sin)), "the kernel sin"),
        (make_pipeline(PCA(2), r.BasisRegression()), "the step PCA"),
        (Ridge(), "the model Ridge"),
    ],
)
def test_what_cannot_be_exported_is_named_and_nothing_is_written(model, named, tmp_path):
    with pytest.raises(r.InputError, match=f"{named}.* cannot be exported"):
        r.export(model.fit(X, AMOUNTS), tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("family", families(), ids=lambda family: f"{family.name} {family.predicts}")
def test_every_family_from_the_command_with_its_prediction_sets(family, rankone):
    table = clinic(90).drop(columns="id")
    table.to_csv("t.csv", index=False)
    target = "outcome" if family.predicts == "classes" else "income"
    rankone("fit", "t.csv", "--target", target, "--model", family.name, "--out", "m.rankone")
    assert_same(rankone, table.assign(age=table.age + 3), "--coverage", 0.8)


@pytest.mark.slow
@pytest.mark.parametrize("model", ["auto", "logistic", "svm", "kernel", "l2-svm", "vectors"])
def test_every_family_that_takes_text(model, rankone):
    table = messages(120).assign(size=RANDOM.normal(size=120).round(2))
    table[:80].to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "topic", "--model", model, "--out", "m.rankone")
    assert_same(rankone, table[70:], tolerance=2e-5)


def test_thresholds_and_sets_of_two_classes(rankone):
    table = clinic().drop(columns="id")
    table.to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "outcome", "--model", "logistic", "--positive", "sick", "--out", "m.rankone")
    found = pd.DataFrame(assert_same(rankone, table, "--threshold", 0.2, "--coverage", 0.95))
    assert ((found.prediction == "sick") == (found.p_sick > 0.2)).all()
    assert {"sick|well", "well|sick", "well"} <= set(found.possible)


@pytest.mark.parametrize("flags", [(), pytest.param(("--threshold", 0.8), marks=pytest.mark.slow)])
def test_several_labels_a_row(flags, rankone):
    table = tickets(120)
    table[:80].to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "topics", "--out", "m.rankone")
    found = assert_same(rankone, table[80:], *flags, tolerance=2e-5)
    assert any(";" in row["prediction"] for row in found)


@pytest.mark.parametrize("n_labels", [0, pytest.param(9, marks=pytest.mark.slow)])
def test_class_names_and_guesses(n_labels, rankone):
    table = messages(90)
    table["llm"] = np.where(RANDOM.random(90) < 0.7, table.topic, "card")
    campaign = r.Campaign(table.drop(columns="topic"), "topic", classes=["phone", "card", "loan"], guess="llm")
    campaign.tell(range(n_labels), table.topic[:n_labels])
    r.save(campaign.model, "m.rankone")
    assert_same(rankone, table, tolerance=2e-5)
