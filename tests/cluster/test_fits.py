"""A fit on a Dask collection is the fit in memory, whatever the partitions."""

import pickle

import cloudpickle
import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest
from dask.callbacks import Callback
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, ThresholdClassifier
from rankone.basis import Polynomial, Radial

from chunks import chunked, die_once, uneven
from twins import SlowLogistic, noisy_classes, random_case

pytestmark = pytest.mark.slow

MODELS = {
    "logistic": (LogisticRegression(tol=1e-12, class_weight="balanced"), 2),
    "softmax": (LogisticRegression(np.inf, tol=1e-12), 3),
    "elastic net": (LogisticRegression(0.02, l1_ratio=0.7, tol=1e-12), 3),
    "lda": (GaussianClassifier(), 3),
    "qda": (GaussianClassifier("full", shrinkage=0.1), 2),
    "naive bayes": (GaussianClassifier("diag"), 3),
    "ridge": (BasisRegression(Polynomial(2), alpha=0.5), 0),
    "least squares": (BasisRegression(), 0),
}


def problem(name, n_rows=600):
    """Sorted by the label, so that most partitions hold one class."""
    model, n_classes = MODELS[name]
    X, codes = noisy_classes(n_rows, 4, n_classes or 2)
    X, codes = X[np.argsort(codes)] * [1, 30, 0.1, 1] + [0, 0, 0, 100], np.sort(codes)
    y = np.array(["a", "b", "c"])[codes] if n_classes else codes + np.sin(X[:, 0])
    return model, X, y, np.random.default_rng(0).integers(0, 3, n_rows).astype(float)


def scores(model, X):
    return getattr(model, "predict_log_proba", model.predict)(X)


def assert_same_model(found, expected, X):
    np.testing.assert_allclose(scores(found, X), scores(expected, X), atol=2e-5)
    if hasattr(expected, "certificate_"):
        assert found.certificate_.status == "optimal"
        assert found.certificate_.objective == pytest.approx(expected.certificate_.objective, rel=1e-11)
        np.testing.assert_array_equal(found.coef_ == 0, expected.coef_ == 0)


def of_unknown_size(X, y, weights):
    X, y, weights = chunked(X, y, weights)
    return X[weights > 0], y[weights > 0], weights[weights > 0]


def as_frames(X, y, weights):
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")).assign(y=y, weight=weights), npartitions=4)
    frame = frame[frame["weight"] > 0]
    return frame[list("abcd")], frame["y"], frame["weight"]


LAYOUTS = {
    "uneven and empty": chunked,
    "unknown": of_unknown_size,
    "frames": as_frames,
    "unaligned": lambda X, y, weights: (da.from_array(X, (250, 3)), da.from_array(y, 170), weights),
    "persisted": lambda *arrays: [array[::-1] for array in dask.persist(*chunked(*arrays))],
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_model_in_every_layout(name, layout):
    model, X, y, weights = problem(name)
    probe = pd.DataFrame(X, columns=list("abcd")) if layout == "frames" else X
    assert_same_model(clone(model).fit(*LAYOUTS[layout](X, y, weights)), clone(model).fit(probe, y, weights), probe)


@pytest.mark.parametrize(
    ("name", "layout"),
    [("logistic", "uneven and empty"), ("elastic net", "frames"), ("qda", "persisted"), ("ridge", "unknown")],
)
def test_on_worker_processes(client, name, layout):
    model, X, y, weights = problem(name)
    probe = pd.DataFrame(X, columns=list("abcd")) if layout == "frames" else X
    lazy = LAYOUTS[layout](X, y, weights)
    found, expected = clone(model).fit(*lazy), clone(model).fit(probe, y, weights)
    assert_same_model(found, expected, probe)
    np.testing.assert_allclose(scores(found, lazy[0]).compute(), scores(found, lazy[0].compute()), atol=1e-12)


@settings(max_examples=settings().max_examples // 3)
@given(st.integers(0, 2**31))
def test_certificates_are_true(seed):
    case = random_case(seed)
    X, y, weights = chunked(case.X, case.y, case.weights, lengths=uneven(len(case.y), seed, 2))
    model = LogisticRegression(**case.params, tol=1e-4).fit(X, y, weights)
    slow, certificate = SlowLogistic(case.X, case.y, case.weights, **case.params), model.certificate_
    assert certificate.status == "optimal"
    assert slow.objective_of(model) - slow.optimum <= certificate.gap + 1e-10 * slow.optimum


def test_a_killed_worker_changes_nothing(client, tmp_path):
    model, X, y, _ = problem("logistic")
    lazy, labels = chunked(X, y, lengths=(200,) * 3)
    expected = clone(model).fit(lazy, labels)
    found = clone(model).fit(lazy.map_blocks(die_once, tmp_path, 3, meta=X[:0]), labels)
    assert (tmp_path / "3").read_text() != (tmp_path / "4").read_text()
    np.testing.assert_array_equal(found.coef_, expected.coef_)
    assert found.certificate_ == expected.certificate_
    client.wait_for_workers(2, timeout=60)


def test_tall_data_takes_few_passes_and_only_small_results_return():
    X, y = noisy_classes(200_000, 20)
    reads, sizes = [], []
    lazy, labels = chunked(X, y, lengths=(20_000,) * 10)
    lazy = lazy.map_blocks(lambda block: reads.append(1) or block, meta=X[:0])

    def measure(key, result, graph, *state):
        if key[0].startswith("pass"):
            assert len(cloudpickle.dumps(graph[key])) < 20_000
        sizes.append(len(pickle.dumps(result)) if key[0].startswith("merge") else 0)

    with Callback(posttask=measure):
        model = LogisticRegression().fit(lazy, labels)
    assert model.certificate_.status == "optimal"
    assert len(reads) <= 12 * 10
    sample, *sums = filter(None, sizes)
    assert sample < X.nbytes / 10
    assert max(sums) < 10_000


def test_predictions_stay_lazy_and_keep_their_model():
    model, X, y, weights = problem("softmax")
    model, regression = clone(model).fit(X, y), BasisRegression().fit(X, weights)
    lazy, labels = chunked(X, y)
    with dask.config.set(scheduler=lambda *args, **options: pytest.fail("something was computed")):
        outputs = [model.predict(lazy), model.predict_proba(lazy), *regression.predict(lazy, return_std=True)]
    expected = [model.predict(X), model.predict_proba(X), *regression.predict(X, return_std=True)]
    assert model.score(lazy, labels, weights) == pytest.approx(model.score(X, y, weights))
    assert regression.score(lazy, weights) == pytest.approx(regression.score(X, weights))
    model.fit(X, y[::-1])
    assert [output.shape for output in outputs] == [array.shape for array in expected]
    np.testing.assert_array_equal(outputs[0].compute(), expected[0])
    for output, array in zip(outputs[1:], expected[1:], strict=True):
        np.testing.assert_allclose(output.compute(), array, atol=1e-12)


def test_summaries_and_model_files(tmp_path):
    model, X, y, _ = problem("logistic")
    found = clone(model).fit(*chunked(X, y))
    pd.testing.assert_frame_equal(found.summary(*chunked(X, y)), clone(model).fit(X, y).summary(X, y), rtol=1e-4)
    rankone.save(found, tmp_path / "model")
    np.testing.assert_array_equal(scores(rankone.load(tmp_path / "model"), X), scores(found, X))


def test_columns_of_parquet_files_stay_aligned(tmp_path):
    model, X, y, weights = problem("lda")
    frame = pd.DataFrame(X, columns=list("abcd"))
    dd.from_pandas(frame.assign(y=y, unused="text " * 20), npartitions=12).to_parquet(tmp_path)
    rows, expected = dd.read_parquet(tmp_path), clone(model).fit(frame, y, weights)
    for labels in (rows["y"], y, da.from_array(y, 77), dd.read_parquet(tmp_path, columns=["y"])):
        assert_same_model(clone(model).fit(rows[list("abcd")], labels, weights), expected, frame)
    assert_same_model(clone(model).fit(rows[list("abcd")], rows["y"]), clone(model).fit(frame, y), frame)


def test_separation_is_found():
    X = np.random.default_rng(0).normal(size=(300, 3))
    with pytest.warns(ConvergenceWarning, match="separated along column"):
        assert LogisticRegression(np.inf).fit(*chunked(X, X[:, 1] > 0)).certificate_.status == "separated"


def test_a_bad_partition_is_named(client):
    model, X, y, weights = problem("logistic")
    lengths, holed = (200,) * 3, X.copy()
    holed[407, 2] = np.nan
    lazy, labels = chunked(X, y, lengths=lengths)

    def third(change):
        return da.concatenate([lazy[:400], da.from_delayed(dask.delayed(change)(X[400:]), (200, 4), float)])

    for arguments, message in (
        (chunked(holed, y, lengths=lengths), r"X contains NaN at row 407 \(partition 2\), column 2"),
        (chunked(X, holed[:, 2] * 0, lengths=lengths), r"y is missing, or is not a label, at row 407"),
        ((lazy, labels, weights - (np.arange(600) == 250) * 5), r"sample_weight is negative or not finite at row 250"),
        ((third(np.transpose), labels), r"Partition 2 of X has the shape \(4, 200\)"),
        ((third(lambda block: block[1:]), labels), "Partition 2 of X has 199 rows, but that of y has 200"),
        ((third(sparse.csr_array), labels), "Partition 2 of X is sparse"),
        ((third(lambda block: np.full(block.shape, "x")), labels), "Partition 2 holds something that is not a number"),
        ((lazy, labels[1:]), "y has 599 values, but X has 600 rows"),
    ):
        with pytest.raises(ValueError, match=message):
            clone(model).fit(*arguments)


@pytest.mark.parametrize(
    "use",
    [
        SVC().fit,
        SVC(kernel="linear").fit,
        ThresholdClassifier().fit,
        LogisticRegression(firth=True).fit,
        LogisticRegression(solver="sga").fit,
        LooSearchCV(LogisticRegression()).fit,
        BasisRegression(Radial(5)).fit,
        lambda X, y: GaussianClassifier().partial_fit(X, y, classes=[0, 1]),
        lambda X, y: rankone.audit(LogisticRegression(), X, y),
        lambda X, y: rankone.logistic_path(X, y, [1.0]),
        lambda X, y: rankone.optimal_design(X, 5),
        lambda X, y: rankone.leave_one_out(SVC(), X, y),
        lambda X, y: rankone.leave_one_out(LogisticRegression(), X, y, groups=y),
        lambda X, y: rankone.leave_one_out(make_pipeline(StandardScaler(), LogisticRegression()), X, y),
        lambda X, y: rankone.ActiveLearner(make_pipeline(StandardScaler(), LogisticRegression()), X),
    ],
)
def test_what_would_gather_the_rows_says_so(use):
    with pytest.raises((TypeError, ValueError), match="Dask"):
        use(*chunked(*noisy_classes(50, 2)))


def visits():
    X, y = noisy_classes(900, 2)
    random = np.random.default_rng(4)
    return pd.DataFrame(X, columns=["u", "v"]).assign(key=random.permutation(900), y=y, w=random.uniform(1, 3, 900))


def in_parts(frame, **options):
    return dd.from_pandas(frame, npartitions=3, **options)


def merged(**options):
    left, right = visits()[["key", "u", "v"]], visits()[["key", "y", "w"]].sort_values("key", ignore_index=True)
    return in_parts(left).merge(in_parts(right), on="key", **options)


def cut(frame):
    return [frame[["u", "v"]], frame["y"], frame["w"]]


def apart(frame):
    return [own.persist() for own in cut(frame)]


def assert_paired(*arguments):
    found, expected = (LogisticRegression(tol=1e-12).fit(*given).coef_ for given in (arguments, cut(visits())))
    np.testing.assert_allclose(found, expected, atol=1e-5)


IN_ONE_ORDER = {
    "persisted, then cut": lambda: cut(merged().persist()),
    "persisted together": lambda: dask.persist(*cut(merged())),
    "cut from a persisted frame, and persisted": lambda: apart(merged().persist()),
    "arrays of a persisted frame": lambda: [own.to_dask_array() for own in cut(merged().persist())],
    "shuffled by tasks": lambda: cut(merged(shuffle_method="tasks")),
    "known divisions, apart": lambda: apart(in_parts(visits())),
    "unknown divisions, apart": lambda: apart(in_parts(visits()).clear_divisions()),
    "indexed": lambda: cut(in_parts(visits()).set_index("key")),
    "indexed, apart": lambda: apart(in_parts(visits()).set_index("key")),
    "other divisions": lambda: [apart(in_parts(visits()))[0], *apart(dd.from_pandas(visits(), npartitions=2))[1:]],
}
IN_DOUBT = {
    "lazy": lambda: cut(merged()),
    "apart": lambda: apart(merged()),
    "apart, in fewer partitions": lambda: apart(merged().repartition(npartitions=2)),
    "apart, in one partition": lambda: apart(merged().repartition(npartitions=1)),
    "only X persisted": lambda: [apart(merged())[0], merged()["y"]],
    "y in memory": lambda: [cut(merged())[0], merged()["y"].compute()],
    "weights apart": lambda: [*cut(merged().persist())[:2], merged()["w"].persist()],
    "lazy arrays": lambda: [own.to_dask_array() for own in cut(merged())],
    "tied index": lambda: cut(in_parts(visits().assign(key=np.arange(900) % 30)).set_index("key")),
    "two orders": lambda: [cut(in_parts(visits()))[0], in_parts(visits())["y"].map_partitions(lambda y: y[::-1])],
}


@pytest.mark.parametrize("layout", IN_ONE_ORDER)
def test_rows_in_one_order_are_paired(layout):
    assert_paired(*IN_ONE_ORDER[layout]())


@pytest.mark.parametrize("layout", IN_DOUBT)
def test_rows_whose_order_is_in_doubt_are_refused(layout):
    with pytest.raises(ValueError, match=r"[Pp]ersist the frame, then cut"):
        BasisRegression().fit(*IN_DOUBT[layout]())


def test_all_that_pairs_or_numbers_rows_checks_their_order():
    model, (X, y, costs) = LogisticRegression().fit(*cut(visits())), apart(merged())
    for use, name in (
        (lambda: model.score(X, y), "X and y"),
        (lambda: rankone.leave_one_out(model, X, y), "X and y"),
        (lambda: rankone.ActiveLearner(model, X, costs=costs), "X and costs"),
        (lambda: rankone.ActiveLearner(model, cut(merged())[0]), "X comes from a shuffle"),
        (lambda: model.predict(cut(merged())[0]), "X comes from a shuffle"),
    ):
        with pytest.raises(ValueError, match=name):
            use()


def test_a_scheduler_knows_which_shuffles_keep_their_order(client):
    for arguments in (cut(merged()), apart(merged()), dask.persist(*cut(merged()))):
        assert_paired(*arguments)
    with pytest.raises(ValueError, match="persisted apart"):
        assert_paired(*apart(merged(shuffle_method="disk")))


@pytest.mark.parametrize("name", ["softmax", "lda"])
@pytest.mark.parametrize("weightless", [["b"], ["a", "c"]])
def test_classes_with_no_weight_are_as_in_memory(name, weightless):
    model, X, y, _ = problem(name)
    weights = 1.0 - np.isin(y, weightless)
    found, expected = clone(model).fit(*chunked(X, y, weights)), clone(model).fit(X, y, weights)
    np.testing.assert_allclose(found.predict_proba(X), expected.predict_proba(X), atol=1e-6)
