"""What a release has stored opens in every later one.

`python tests/test_released.py` records the files of new models and formats. It replaces nothing.
"""

import json
import shutil
import tempfile
import warnings
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.testing import CliRunner

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, _storage, basis, kernels
from rankone._labelling import journal
from rankone._labelling.history import ANSWERS
from rankone._labelling.rules import Answer
from rankone._models.vectors.estimator import VectorClassifier, VectorRegressor
from rankone._ui.cli.app import app

from samples import clinic, guessed, messages
from teams import Person

RELEASED = Path(__file__).parent / "released"


def fit_clinic(folder, *flags):
    clinic().to_csv(folder / "t.csv", index=False)
    arguments = ["fit", folder / "t.csv", "--target", "outcome", *flags]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert not result.exit_code, result.output


def saved_rows(folder):
    return pd.DataFrame(json.loads((folder / "rows.json").read_text()))


def outputs(model, rows):
    methods = [name for name in ("predict", "predict_proba", "decision_function") if hasattr(model, name)]
    found = {name: getattr(model, name)(rows[model.feature_names_in_]).tolist() for name in methods}
    return found | ({"summary": model.summary().iloc[:, :2].to_numpy().tolist()} if hasattr(model, "summary") else {})


@pytest.mark.parametrize(
    "path", sorted(RELEASED.glob("*/*.rankone")), ids=lambda path: f"{path.parent.name} {path.stem}"
)
def test_a_released_model_file_opens_whole(path, tmp_path):
    rows, model = saved_rows(path.parent), rankone.load(path)
    rankone.save(model, tmp_path / "again")
    for found in (outputs(model, rows), outputs(rankone.load(tmp_path / "again"), rows)):
        for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
            exact = isinstance(expected[0], str)
            assert found[name] == expected if exact else np.allclose(found[name], expected, 1e-9, equal_nan=True)
    if hasattr(model, "partial_fit"):
        labels = rows["age"] if isinstance(model, BasisRegression) else model.classes_[[0, 1, 0, 1]]
        assert outputs(model.partial_fit(rows[model.feature_names_in_], labels), rows) != found


@pytest.mark.parametrize("folder", sorted(RELEASED.glob("journal-*")), ids=lambda path: path.name)
def test_a_released_journal_opens_whole(folder, tmp_path):
    """Ann answered four rows, of which the table had two before it was sorted. Bo disagreed with her first."""
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    campaign = rankone.Campaign(tmp_path / "t.csv", "topic")
    found = pd.read_csv(tmp_path / "t.csv").set_index("id").sort_index()["topic"]
    assert found.dropna().to_dict() == {0: "card", 1: "phone", 2: "loan", 3: "card"}
    assert (campaign.status().agreement.rows, campaign.status().agreement.share) == (1, 0)
    assert [[answer.label for answer in row.answers] for row in campaign.conflicts()] == [["card", "loan"]]
    history = Person("Cy", tmp_path / "t.csv", "topic").store.history(range(12))
    answers = sorted(entry for entries in history.values() for entry in entries if entry.act in ANSWERS)
    assert [(entry.person, entry.note) for entry in answers] == [("Ann", "first"), *[("Ann", "")] * 3, ("Bo", "")]


def test_a_search_begun_with_journal_format_1_goes_on(tmp_path):
    """It has 60 picks, a random sample of 20, a batch of 4 whose lease was made to last, and 5 answers that wait."""
    shutil.copytree(RELEASED / "search-1", tmp_path, dirs_exist_ok=True)
    truth = np.where(messages(200, ("card", *["phone", "loan", "shop"] * 3))["topic"] == "card", "yes", "no")
    campaign = rankone.Campaign(tmp_path / "t.csv", "keep", find="yes")
    status = campaign.status()
    assert status.labelled == pd.read_csv(tmp_path / "t.csv")["keep"].count() == 85
    assert (status.drawn_from, status.recall.picks, status.recall.can_stop) == (200, 0, False)
    assert status.sampled >= 20 and status.recall.curve["read"][-2] <= 60

    batch = pd.read_csv(tmp_path / "batch.csv")
    batch.assign(keep=truth[batch["row"] - 2]).to_csv(tmp_path / "batch.csv", index=False)
    assert not set(batch["row"] - 2) & {pick.position for pick in campaign.picks(5).rows}
    assert Person("Bo", tmp_path / "t.csv", "keep").take_back(tmp_path / "batch.csv").taken == 4
    while not campaign.status().recall.can_stop:
        campaign.tell(rows := campaign.ask(10), truth[rows])
    assert (campaign.labels == truth[campaign.labels.index]).all() and campaign.status().recall.found == 20


def record_journal(folder):
    folder.mkdir()
    table = messages(12).assign(id=range(12), size=np.arange(12) / 7, topic="")
    table.to_csv(path := folder / "t.csv", index=False)
    ann = Person("Ann", path, "topic", classes=["card", "phone", "loan"], double=1.0)
    for row, label in enumerate(["card", "phone", "loan", "card"]):
        ann.store.defers = row > 1
        ann.store.answer(ann.seat, [Answer(row, label)], note="" if row else "first")
    bo = Person("Bo", path, "topic", project=ann.project)
    bo.answer(bo.take().row, "loan")
    pd.read_csv(path).sort_values("message").to_csv(path, index=False)


def test_a_weighted_count_opens_whole(tmp_path):
    """It has 80 labels, drawn under two sets of weights."""
    shutil.copytree(RELEASED / "count-3", tmp_path, dirs_exist_ok=True)
    snapshot = Person("Cy", tmp_path / "t.csv", "truth").store.snapshot()
    sample = snapshot.record.sample
    found = dict(zip(map(str, sample.members), sample.chances(sample.members, sample.latest), strict=True))
    assert found == pytest.approx(json.loads((tmp_path / "chances.json").read_text())) and len(sample.weightings) == 2
    assert rankone.estimate(tmp_path / "t.csv", "truth").sampled == 80


def record_count(folder):
    folder.mkdir()
    table = guessed(200)
    table[["id", "site", "llm"]].to_csv(path := folder / "t.csv", index=False)
    campaign = rankone.Campaign(path, "truth", count=True, guess="llm", by="site", annotator="Ann")
    for _ in range(2):
        campaign.tell(rows := campaign.ask(40), table["truth"][rows])
    sample = Person("Ann", path, "truth").store.snapshot().record.sample
    chances = zip(sample.members.tolist(), sample.chances(sample.members, sample.latest).tolist(), strict=True)
    (folder / "chances.json").write_text(json.dumps(dict(chances)) + "\n")


def test_an_experiment_opens_whole(tmp_path):
    """Of its 8 runs, one failed, one lacks a cost, and two are under way."""
    shutil.copytree(RELEASED / "experiment-3", tmp_path, dirs_exist_ok=True)
    campaign = rankone.Campaign(tmp_path / "runs.csv")
    goals = campaign.status().goals
    assert (goals["yield"].best, goals["cost"].best) == (50, 1)
    rows = campaign.ask(20)
    runs = campaign.table.loc[rows]
    assert len(runs) == 17, "all the settings that are left"
    assert (runs["heat"] % 5 == 0).all() and runs["heat"].between(40, 120).all()
    assert set(runs["solvent"]) <= {"water", "ethanol"} and runs.query("solvent == 'ethanol'")["heat"].max() < 80
    campaign.tell([6], [{"yield": 140, "cost": 1}])
    assert "outside its bounds" in str(campaign.status())


def record_experiment(folder):
    folder.mkdir()
    space = {
        "heat": {"min": 40, "max": 120, "step": 5},
        "solvent": ["water", "ethanol"],
        "forbid": [{"solvent": "ethanol", "heat": {"min": 80}}],
    }
    goals, bounds = {"yield": "max", "cost": "min"}, {"yield": (0, 100)}
    campaign = rankone.Campaign(folder / "runs.csv", goals=goals, bounds=bounds, space=space, annotator="Ann")
    results = {"yield": [10, 20, 30, 40, 50, "failed"], "cost": [1, 2, 3, 4, None, "failed"]}
    campaign.tell(campaign.ask(8)[:6], pd.DataFrame(results))


def test_every_class_of_the_current_format_has_a_file():
    files = (RELEASED / f"format-{_storage.FORMAT}").glob("*.rankone")
    text = "".join(zipfile.Path(path, "model.json").read_text() for path in files)
    assert [name for name in _storage._CLASSES if f'"{name}"' not in text and "Scaler" not in name] == []


def record_models(folder, scratch):
    """Only those that the folder lacks."""
    table = clinic().dropna().query("outcome != ''").assign(income=lambda table: np.log(table["income"]))
    X, sums = table[["age", "income", "change"]], 2 * kernels.RBF(0.01) + kernels.Polynomial(2, 1e-4) * kernels.Linear()
    models = {
        "logistic": (LogisticRegression(), "outcome"),
        "softmax-l1": (LogisticRegression(l1_ratio=0.5), "city"),
        "ascent": (LogisticRegression(solver="sga", random_state=0, max_iter=3), "outcome"),
        "search": (LooSearchCV(make_pipeline(StandardScaler(), LogisticRegression())), "outcome"),
        "svm": (SVC(probability=True), "city"),
        "svm-linear": (SVC(kernel="linear"), "outcome"),
        "svm-kernels": (SVC(0.01, kernel=sums + kernels.Delta()), "outcome"),
        "threshold": (rankone.ThresholdClassifier(), "outcome"),
        **{f"gaussian-{kind}": (GaussianClassifier(kind), "city") for kind in ("tied", "full", "diag")},
        "polynomial": (BasisRegression(basis.Polynomial(2)), "age"),
        "radial": (BasisRegression(basis.Radial(4), alpha=0.1), "age"),
        "kernel-softmax": (rankone.KernelLogisticRegression(kernel="laplace"), "city"),
        "kernel-regression": (rankone.KernelRegression(kernel="additive", n_landmarks=20), "age"),
        "conformal": (rankone.Conformal(BasisRegression()), "age"),
        "auto-classes": (rankone.AutoClassifier(), "outcome"),
        "auto-amounts": (rankone.AutoRegressor(), "age"),
        "vectors-classes": (VectorClassifier(), "city"),
        "vectors-amounts": (VectorRegressor(), "age"),
    }
    if not (texts := folder.with_name(f"{folder.name}-text")).exists():
        texts.mkdir()
        words = messages(12).assign(size=np.arange(12) % 5)
        words[:4].to_json(texts / "rows.json", orient="records")
        auto = make_pipeline(rankone.TableEncoder(), rankone.AutoClassifier()).fit(words[["message"]], words["topic"])
        rankone.save(auto, texts / "auto.rankone")
        for target in ("topic", "size"):
            rankone.save(
                rankone.fit(words, target, kind="amounts" if target == "size" else None).model,
                texts / f"{target}.rankone",
            )
    if not (path := folder / "guessed.rankone").exists():
        rankone.fit(table[["age", "change", "outcome"]], "outcome", guess="change", out=path)
    if not (path := texts / "names.rankone").exists():
        rankone.fit(messages(12)[["message"]], "topic", classes=["card", "phone", "loan"], out=path)
    if not (path := folder / "multilabel.rankone").exists():
        tags = (table["outcome"] + ";" + table["city"].replace("None", "other")).where(table["age"] > 25, "(none)")
        rankone.fit(X.assign(tags=tags), "tags", kind="multilabel", out=path)
    if not (path := folder / "threshold.rankone").exists() and folder.exists():
        fit_clinic(scratch, "--miss-cost", 3, "--C", 1, "--out", path)
    if not folder.exists():
        folder.mkdir()
        table[:4].to_json(folder / "rows.json", orient="records")
        fit_clinic(scratch, "--out", folder / "command.rankone")
    for name, (model, target) in models.items():
        if not (path := folder / f"{name}.rankone").exists():
            with warnings.catch_warnings(action="ignore"):
                rankone.save(model.fit(X, table[target]), path)
    for path in [*folder.glob("*.rankone"), *texts.glob("*.rankone")]:
        if not (record := path.with_suffix(".json")).exists():
            record.write_text(json.dumps(outputs(rankone.load(path), saved_rows(path.parent))) + "\n")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        record_models(RELEASED / f"format-{_storage.FORMAT}", Path(scratch))
        if not (folder := RELEASED / f"journal-{journal.VERSION}").exists():
            record_journal(folder)
        if not (folder := RELEASED / f"count-{journal.VERSION}").exists():
            record_count(folder)
        if not (folder := RELEASED / f"experiment-{journal.VERSION}").exists():
            record_experiment(folder)
