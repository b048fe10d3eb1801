"""Each thing that architecture.md says can be added, added from outside in one place."""

import io
import json
import re
from dataclasses import dataclass
from pathlib import Path

import dask.array as da
import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax
from scipy.stats import entropy
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.ensemble import HistGradientBoostingClassifier, RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier

from rankone import ActiveLearner, Campaign, LogisticRegression, Strategy, fit, load
from rankone._aims import AIMS
from rankone._aims.base import Aim
from rankone._core.labels import encode_labels
from rankone._core.state import Stateful
from rankone._features.blocks import Block, Encoding
from rankone._features.columns import KINDS
from rankone._features.columns.amounts import Amount
from rankone._features.columns.base import Column
from rankone._features.summaries import Numbers
from rankone._models import FAMILIES
from rankone._models.base.decisions import LogitClassifier, decision_of
from rankone._models.base.family import LOG_LOSS, Family
from rankone._models.base.held_out import HeldOut
from rankone._models.base.logits import logit_result
from rankone._models.base.scorer import Scored, Scorer
from rankone._picking.picks import Rating
from rankone._picking.strategies import STRATEGIES
from rankone._tables.formats import FORMATS
from rankone._tables.formats.base import Format
from rankone._tables.formats.editor import UnwritableError
from rankone._tables.layout import typed_table
from rankone._targets import TARGETS
from rankone._targets.amounts import Amounts

from samples import clinic
from twins import noisy_classes


class NearestMean(LogitClassifier, ClassifierMixin, Stateful, BaseEstimator):
    def __init__(self, sharpness=1.0):
        self.sharpness = sharpness

    def fit(self, X, y, sample_weight=None):
        self.classes_, self.n_features_in_ = np.unique(y), X.shape[1]
        self.means_ = np.array([X[y == label].mean(axis=0) for label in self.classes_])
        return self

    def decision_for(self, rows):
        return decision_of(-self.sharpness * ((rows - self.means_[:, None]) ** 2).sum(axis=2))

    def _fitted_state(self):
        return {"classes": self.classes_, "means": self.means_}

    def _restore(self, fitted):
        self.classes_, self.means_ = fitted.labels("classes"), fitted.array("means", "classes", self.n_features_in_)


class NearestMeanScorer(Scorer):
    unscored_reason = "no other row has the same class"

    def default_grid(self):
        return {"sharpness": [0.01, 0.3, 10.0]}

    def work(self):
        return 0.0

    def score(self, params, accuracy, start=None):
        labels, X = encode_labels(self.y, self.weights, None), self.X
        members = labels.codes == np.arange(len(labels.classes))[:, None]
        means = ((members @ X)[:, None] - members[..., None] * X) / (members.sum(axis=1, keepdims=True) - members)[
            ..., None
        ]
        logits = -params.get("sharpness", self.estimator.sharpness) * ((X - means) ** 2).sum(axis=2)
        result = logit_result(self, labels, HeldOut(logits, np.zeros(len(X))))
        return Scored(result, result.mean_loss, np.nan)


class NearestMeans(Family):
    name, estimator, scorer, loss = "nearest-mean", NearestMean, NearestMeanScorer, LOG_LOSS
    options = tuned = ("sharpness",)

    def build(self, options):
        return NearestMean(options.get("sharpness", 1.0))

    def title(self, params, n_classes):
        return "Nearest mean"


class Entropy(Strategy):
    needs_classifier = row_wise = True

    def scores(self, context):
        return entropy(context.probabilities, axis=1)


@dataclass(frozen=True)
class Ratio(Amount):
    kind, conversion = "ratio", "Ratios are divided out"

    @classmethod
    def recognises(cls, cells):
        return all(re.fullmatch(r"\d+ in \d+", str(cell)) for cell in cells)

    def parse(self, cells):
        parts = cells.str.split(" in ", expand=True).astype(float)
        return parts[0] / parts[1]


class Feather(Format):
    suffixes = written_suffixes = (".arrow",)
    holds_types = True

    def read(self, source):
        frame = pd.read_feather(source.path)
        return typed_table(source.path, list(frame.columns), frame, source.options)

    def to_bytes(self, frame, suffix, like):
        frame.reset_index(drop=True).to_feather(stream := io.BytesIO())
        return stream.getvalue()


@dataclass(frozen=True)
class Point(Column):
    """Cells such as 0.5|-1.2|3.0, which are kept together as one block."""

    kind, is_ordered, filling = "point", False, ("point", "taken as the centre")

    @classmethod
    def recognises(cls, cells):
        return all(str(cell).count("|") == 2 for cell in cells)

    @classmethod
    def encoding(cls):
        return Centred

    def parse(self, cells):
        return cells.map(lambda cell: tuple(map(float, cell.split("|"))))

    def numbers(self, parsed):
        return pd.factorize(parsed)[0].astype(float)

    def summarise(self, parsed):
        return Numbers.of(self.numbers(parsed))

    def flaw(self, summary):
        return None

    def fitted(self, summary):
        return self


class Centred(Encoding):
    name = "points"

    def __init__(self, column, centre):
        self.column, self.centre = column, centre

    @classmethod
    def fitted(cls, columns, parsed, weight, embed):
        encoding = cls(columns[0].name, np.mean(parsed[columns[0].name].tolist(), axis=0))
        return encoding, encoding.encode(parsed, None)

    @classmethod
    def restored(cls, columns, state):
        return cls(columns[0].name, state.array("centre", 3))

    def to_state(self):
        return {"centre": self.centre}

    @property
    def blocks(self):
        return [Block("point", 3, 3.0)]

    def encode(self, parsed, unseen):
        return [np.array(parsed[self.column].tolist()) - self.centre]


@dataclass(frozen=True)
class Stars(Amount):
    kind = "stars"

    @classmethod
    def recognises(cls, cells):
        return len(cells) > 0 and all(set(str(cell)) == {"*"} for cell in cells)

    def parse(self, cells):
        return cells.map(len, na_action="ignore").astype(float)


class Ratings(Amounts):
    @classmethod
    def recognises(cls, filled, options):
        return Stars.recognises(filled)

    @classmethod
    def column_kind(cls, filled, options):
        return Stars

    def check_answer(self, text):
        if not Stars.recognises([text]):
            raise UnwritableError("Give some stars.")


class Oddest(Aim):
    """Look at the rows that are furthest from the centre."""

    def rank(self, pool, is_out, count, seed, notes):
        distances = np.linalg.norm(pool.features.plain, axis=1)
        free = np.flatnonzero(self.is_wanted & ~is_out)
        return {row: Rating(distances[row]) for row in free[np.argsort(-distances[free])][:count].tolist()}

    def status(self, pool, fit, notes):
        return self.plain_status()


@pytest.fixture
def added(rankone):
    clinic().to_csv("t.csv", index=False)
    entries = [
        (FAMILIES, "nearest-mean", NearestMeans()),
        (STRATEGIES, "entropy", Entropy),
        (KINDS, "ratio", Ratio),
        (FORMATS, "feather", Feather()),
        (KINDS, "point", Point),
        (TARGETS, "ratings", Ratings),
        (AIMS, "oddest", Oddest),
    ]
    for registry, name, entry in entries:
        registry.add(name, entry)
    yield lambda *args: json.loads(rankone(*args, "t.csv", "--target", "outcome", "--json").stdout)
    for registry, name, _ in entries:
        registry.remove(name)


@pytest.mark.slow
def test_a_new_family_works_everywhere(rankone, added):
    record = added("fit", "--model", "nearest-mean", "--out", "m", "--report", "r.html")
    table = clinic().query("outcome != ''")
    model = load("m")
    refits = cross_val_predict(clone(model[-1]), model[0].transform(table), table.outcome.to_numpy(), cv=LeaveOneOut())
    assert record["loo"]["error_rate"] == pytest.approx(np.mean(refits != table.outcome))
    assert (record["params"], record["certificate"], record["coefficients"]) == ({"sharpness": 0.3}, None, [])
    assert "Nearest mean for &#39;outcome&#39;" in (page := Path("r.html").read_text())
    assert "Not drawn" not in page
    assert "p_sick" in rankone("predict", "m", "t.csv").stdout
    assert fit("t.csv", "outcome", model="nearest-mean", sharpness=2.0).params == {"sharpness": 2.0}
    assert {pick["row"] for pick in added("next", "--model", "nearest-mean")["rows"]} == {7, 52}
    assert added("audit", "--model", "nearest-mean")["contradicted"] == (refits != table.outcome).sum()
    line = next(line for line in added("compare")["models"] if line["model"] == "nearest-mean")
    assert line["loo_score"] == pytest.approx(record["loo"]["error_rate"])


def test_a_new_family_claims_nothing_about_a_folder(rankone, added, monkeypatch):
    monkeypatch.setattr("rankone._distributed.folder.folder.SAMPLE_ROWS", 20)
    Path("parts").mkdir()
    clinic().to_parquet("parts/0.parquet")
    on_folder = ("parts", "--target", "outcome", "--model", "nearest-mean")
    assert "needs all its rows in one process" in rankone("fit", *on_folder, status=2).stderr
    assert "cannot rank the rows" in rankone("next", *on_folder, status=2).stderr


def test_a_new_kind_of_column_is_read_encoded_and_saved(rankone, added):
    table = clinic()
    table["odds"] = [f"{age} in 200" for age in table.pop("age")]
    table.to_csv("t.csv", index=False)
    record = added("fit", "--C", 1, "--out", "m")
    assert "Ratios are divided out: 'odds'." in record["notes"]
    plain = fit(clinic(), "outcome", C=1)
    assert record["loo"]["mean_loss"] == pytest.approx(plain.loo.mean_loss)
    np.testing.assert_allclose(
        load("m").predict_proba(pd.read_csv("t.csv", keep_default_na=False)),
        plain.model.predict_proba(clinic()),
        atol=1e-6,
    )


def test_a_new_format_is_read_written_and_labelled(rankone, added):
    clinic().to_feather("t.arrow")
    assert fit("t.arrow", "outcome", C=1).loo.mean_loss == pytest.approx(added("fit", "--C", 1)["loo"]["mean_loss"])
    rankone("next", "t.csv", "--target", "outcome", "--C", 1, "--out", "batch.arrow")
    assert sorted(pd.read_feather("batch.arrow")["row"]) == [7, 52]
    Campaign("t.arrow", "outcome", C=1).tell(5, "sick")
    assert pd.read_csv("t.labelled.csv")["outcome"][5] == "sick"


@pytest.mark.parametrize("options", [{"C": 1}, {"model": "lda"}, {"model": "auto"}])
def test_a_new_kind_of_feature_is_fitted_saved_and_picked_with(rankone, added, options):
    points, y = noisy_classes(80, 3, 2)
    table = pd.DataFrame({"age": np.arange(80) % 7, "place": ["|".join(map(repr, row)) for row in points.tolist()]})
    table.assign(outcome=[*y[:70], *[""] * 10]).to_csv("t.csv", index=False)
    result = fit("t.csv", "outcome", out="m", **options)
    model = load("m")
    assert model[0].get_feature_names_out().tolist() == ["age", "point[0]", "point[1]", "point[2]"]
    np.testing.assert_allclose(model[0].transform(table)[:, 1:], points - points[:70].mean(axis=0))
    np.testing.assert_allclose(model.predict_proba(table), result.model.predict_proba(table))
    assert result.loo.error_rate < 0.8 * result.loo.baseline["error_rate"] and result.audit().audited == 70
    assert "p_1" in rankone("predict", "m", "t.csv").stdout
    assert sorted(Campaign("t.csv", "outcome", **options).ask(10)) == list(range(70, 80))


def test_a_new_kind_of_target_is_recognised_fitted_and_answered(added):
    table = clinic().drop(columns="outcome")
    counts = 1 + table["age"].to_numpy(dtype=int) % 5
    table.assign(outcome=["", "", *("*" * count for count in counts[2:])]).to_csv("t.csv", index=False)
    as_numbers = fit(table.assign(outcome=counts)[2:], "outcome", kind="amounts", alpha=1)
    assert added("fit", "--alpha", 1)["loo"]["rmse"] == pytest.approx(as_numbers.loo.rmse)
    campaign = Campaign("t.csv", "outcome", kind="ratings", alpha=1)
    assert sorted(campaign.ask(2)) == [0, 1]
    with pytest.raises(ValueError, match="Give some stars"):
        campaign.tell(0, "3")
    campaign.tell([0, 1], ["***", "*"])
    assert campaign.labels[:2].tolist() == [3, 1] and pd.read_csv("t.csv")["outcome"][0] == "***"
    assert campaign.status().mean.estimate == pytest.approx(np.mean([3, 1, *counts[2:]]))


def test_a_new_aim_is_saved_for_everyone_and_chooses_the_rows(rankone, added):
    pd.DataFrame({"x": [0.1, 9.0, -0.2, -5.0, 0.3, 2.0], "outcome": ""}).to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "outcome", oddest=True)
    campaign.tell(rows := campaign.ask(1), ["odd"])
    assert rows.tolist() == [1] and campaign.status().aim == "oddest"
    assert [pick["row"] for pick in added("next", "-n", 1)["rows"]] == [5]
    AIMS.remove("oddest")
    refusal = rankone("status", "t.csv", "--target", "outcome", status=2).stderr
    AIMS.add("oddest", Oddest)
    assert "--oddest, which this rankone does not know" in refusal


X, Y = noisy_classes(400, 4, 3)


def picks(estimator, pool, strategy, **options):
    learner = ActiveLearner(estimator, pool, strategy=strategy, random_state=0, **options)
    learner.tell(np.arange(30), Y[:30])
    return learner.ask(5).tolist(), learner


@pytest.mark.parametrize("estimator", [LogisticRegression(), RandomForestClassifier(50, random_state=0)])
def test_a_users_strategy_takes_the_best_rows_for_their_cost(estimator):
    costs = np.random.default_rng(0).uniform(1, 2, len(X))
    rows, _ = picks(estimator, X, Entropy(), costs=costs)
    gains = entropy(clone(estimator).fit(X[:30], Y[:30]).predict_proba(X), axis=1) / costs
    assert rows == (30 + np.argsort(-gains[30:])[:5]).tolist()
    assert len(set(ActiveLearner(estimator, X, strategy=Entropy()).ask(7))) == 7


def test_a_new_strategy_on_dask_picks_the_same_rows_or_is_refused():
    class FarFromTheMean(Strategy):
        def scores(self, context):
            return np.abs(context.X - context.X.mean(axis=0)).sum(axis=1)

    parts = da.from_array(X, chunks=(70, -1))
    assert picks(LogisticRegression(), parts, Entropy())[0] == picks(LogisticRegression(), X, Entropy())[0]
    with pytest.raises(ValueError, match="not row_wise"):
        picks(LogisticRegression(), parts, FarFromTheMean())


def test_a_registered_strategy_reaches_the_command(added):
    expected = Campaign("t.csv", "outcome", strategy=Entropy()).picks().to_dict()
    assert added("next", "--strategy", "entropy") == expected


def test_scores_of_the_wrong_form_are_refused():
    class Transposed(Strategy):
        def scores(self, context):
            return context.probabilities.max(axis=0)

    with pytest.raises(ValueError, match="one number a row"):
        picks(LogisticRegression(), X, Transposed())


def test_any_classifier_takes_the_strategies_that_need_only_probabilities():
    gappy = np.where(np.arange(X.size).reshape(X.shape) % 11, X, np.nan)
    gappy[200:] = gappy[:200]
    estimator = HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=3)
    rows, learner = picks(estimator, gappy, "margin")
    top = np.sort(softmax(learner.estimator_.decision_function(gappy), axis=1))
    assert (top[rows[0], -1] - top[rows[0], -2]) == pytest.approx((top[30:, -1] - top[30:, -2]).min())
    with pytest.raises(TypeError, match="strategy='margin'"):
        ActiveLearner(estimator, X)
    with pytest.raises(TypeError, match="one of rankone's estimators"):
        ActiveLearner(Ridge(), X, strategy="random")


def test_the_pools_error_with_any_classifier():
    learner = ActiveLearner(KNeighborsClassifier(3), X, strategy="random", random_state=0)
    learner.tell(rows := learner.ask_random(40), Y[rows])
    refits = cross_val_predict(KNeighborsClassifier(3), X[rows], Y[rows], cv=LeaveOneOut())
    assert learner.pool_error().error == np.mean(refits != Y[rows])
