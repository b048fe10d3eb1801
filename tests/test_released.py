"""What has been released stays: its names, signatures and flags, and its model files.

`python tests/test_released.py` records additions to the interface, and the files of new models. It removes nothing.
"""

import dataclasses
import inspect
import json
import shutil
import tempfile
import warnings
import zipfile
from enum import EnumType
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from typer.main import get_command
from typer.testing import CliRunner

import rankone
from rankone import SVC, BasisRegression, GaussianClassifier, LogisticRegression, LooSearchCV, _storage, basis, kernels
from rankone._cli import options
from rankone._cli.app import app
from rankone._tables import journal
from rankone._tables.journal import Step
from rankone._workflow.desk import Desk

from samples import clinic, messages

RELEASED = Path(__file__).parent / "released"
INTERFACE = RELEASED / "interface.txt"
COMMANDS = {
    "fit": "fit t.csv --target outcome",
    "fit amounts": "fit t.csv --target change",
    "fit svm": "fit t.csv --target outcome --model svm --C 1 --gamma 0.1",
    "inspect": "inspect t.csv --target outcome",
    "next": "next t.csv --target outcome",
    "audit": "audit t.csv --target outcome -n 1",
    "compare": "compare t.csv --target change --drop city --drop seen",
    "fit auto": "fit t.csv --target outcome --model auto",
    "next maximize": "next t.csv --target change --maximize",
    "fit text": "fit words.csv --target topic",
    "next find": "next words.csv --target new --find yes",
    "status": "status words.csv --target topic --find card",
    "fit threshold": "fit t.csv --target outcome --miss-cost 3 --C 1",
    "status maximize": "status t.csv --target change --maximize",
    "status of all": "status words.csv --target topic",
    "design": "design t.csv -n 8 --drop outcome --drop seen",
}


def parameters(name, function):
    """A line for each, so that a new one at the end, with a default, changes no other line."""
    yield name
    position = None
    for place, given in enumerate(inspect.signature(function).parameters.values()):
        # After a keyword, **options has no position either.
        position = "keyword" if given.kind is given.KEYWORD_ONLY or position == "keyword" else place
        yield f"{name}({position}: {given.replace(annotation=given.empty)})"


def library():
    for module in (rankone, *(getattr(rankone, name) for name in ("basis", "datasets", "geometry", "kernels", "plot"))):
        for name in module.__all__:
            value, path = getattr(module, name), f"{module.__name__}.{name}"
            if dataclasses.is_dataclass(value):
                yield path
                yield from (f"{path}.{field.name}" for field in dataclasses.fields(value) if field.name[0] != "_")
            else:
                yield from parameters(path, value)
            for owner in getattr(value, "__mro__", ()):
                for member in vars(owner) if owner.__module__.startswith("rankone") else ():
                    if member[0] != "_" and not member.endswith("_request"):
                        found = getattr(value, member)
                        yield from parameters(f"{path}.{member}", found) if callable(found) else [f"{path}.{member}"]


def flags():
    for name, command in get_command(app).commands.items():
        yield from (f"rankone {name} {flag}" for parameter in command.params for flag in parameter.opts)
    for kind in vars(options).values():
        if isinstance(kind, EnumType) and kind.__module__ == options.__name__:
            yield from (f"a flag's {kind.__name__} may be {choice}" for choice in kind)


def fields(value, path):
    yield path
    if isinstance(value, list) and value:
        yield from fields(value[0], path)
    for key, item in value.items() if isinstance(value, dict) else ():
        yield from fields(item, f"{path}.{key}")


def run(command, folder):
    clinic().to_csv(folder / "t.csv", index=False)
    messages(30).to_csv(folder / "words.csv", index=False)
    arguments = [str(folder / own) if own.endswith(".csv") else own for own in command.split()]
    result = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert not result.exit_code, result.output
    return result.stdout


def interface(folder):
    lines = {*library(), *flags()}
    for name, command in COMMANDS.items():
        lines.update(fields(json.loads(run(f"{command} --json", folder)), f"{name} --json "))
    for path in RELEASED.glob("*/*.rankone"):
        model = rankone.load(path)
        lines.update(f"rankone.{type(model).__name__}.{key}" for key in vars(model) if key[0] != "_" and key[-1] == "_")
    return {line for line in lines if not line.startswith("rankone.Pipeline")}


def test_the_interface_is_as_recorded(tmp_path):
    recorded, found = set(INTERFACE.read_text("utf-8").splitlines()), interface(tmp_path)
    assert not recorded - found, "A released name has gone or changed."
    assert not found - recorded, "If these are to stay for good, record them: python tests/test_released.py"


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
    assert [(own.annotator, own.note) for own in campaign._ledger.journal.entries()][:2] == [
        ("Ann", "first"),
        ("Ann", ""),
    ]


def record_journal(folder):
    folder.mkdir()
    table = messages(12).assign(id=range(12), size=np.arange(12) / 7, topic="")
    table.to_csv(path := folder / "t.csv", index=False)
    desk = Desk(rankone.Campaign(path, "topic"), ["card", "phone", "loan"], 1.0)
    for row, label in enumerate(["card", "phone", "loan", "card"]):
        desk.ledger.defers = row > 1
        desk.answer(Step("label", "Ann", "" if row else "first"), "ann", row, label)
    desk.answer(Step("label", "Bo"), "bo", desk.take("Bo", "bo", []).position, "loan")
    pd.read_csv(path).sort_values("message").to_csv(path, index=False)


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
    if not (path := folder / "threshold.rankone").exists() and folder.exists():
        run(f"{COMMANDS['fit threshold']} --out {path}", scratch)
    if not folder.exists():
        folder.mkdir()
        table[:4].to_json(folder / "rows.json", orient="records")
        run(f"{COMMANDS['fit']} --out {folder / 'command.rankone'}", scratch)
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
        lines = interface(Path(scratch)) | set(INTERFACE.read_text("utf-8").splitlines())
    INTERFACE.write_text("".join(f"{line}\n" for line in sorted(lines)), "utf-8")
