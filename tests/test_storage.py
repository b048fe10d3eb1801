import errno
import functools
import io
import json
import operator
import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

from rankone import LogisticRegression, LooSearchCV, _storage, load, save
from rankone._models import families

from twins import noisy_classes

RELEASED = Path(__file__).parent / "released"
X, codes = noisy_classes(60, 3, 3)
FRAME, NAMES = pd.DataFrame(X, columns=["a", "é", "c"]), np.array(["x", "y", "z"], dtype=object)[codes]


@pytest.fixture
def saved(tmp_path):
    save(LogisticRegression().fit(X, codes), tmp_path / "model.rankone")
    return tmp_path / "model.rankone"


def rewrite(path, name, change):
    with zipfile.ZipFile(path) as archive:
        members = {member: archive.read(member) for member in archive.namelist()}
    members[name] = change(members[name])
    with zipfile.ZipFile(path, "w") as archive:
        for member, content in members.items():
            archive.writestr(member, content)


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(np.inf, class_weight={"x": 2}),
        make_pipeline(StandardScaler(), LogisticRegression()),
        LooSearchCV(LogisticRegression(), [{"C": np.array([0.1, 1])}, {"class_weight": ["balanced", None]}]),
    ],
)
def test_a_model_comes_back_whole(model, tmp_path):
    save(model.fit(FRAME, NAMES), tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert repr(loaded) == repr(model)
    assert vars(loaded).keys() == vars(model).keys()
    assert getattr(loaded, "certificate_", None) == getattr(model, "certificate_", None)
    np.testing.assert_array_equal(loaded.predict_proba(FRAME), model.predict_proba(FRAME))
    np.testing.assert_array_equal(loaded.predict(FRAME), model.predict(FRAME))


def test_a_callable_is_refused_by_name_and_the_old_file_stays(saved):
    before = saved.read_bytes()
    with pytest.raises(TypeError, match="FunctionTransformer"):
        save(make_pipeline(FunctionTransformer(np.tanh), LogisticRegression()), saved)
    with pytest.raises(TypeError, match=r"rewrite \(in LogisticRegression.class_weight\)"):
        save(LogisticRegression(class_weight=rewrite), saved)
    assert saved.read_bytes() == before


def test_a_full_disk_leaves_the_old_file_and_no_draft(saved, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = saved.read_bytes()
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match=r"No space left.*model\.rankone"):
        save(LogisticRegression(2).fit(X, codes), saved)
    assert saved.read_bytes() == before
    assert list(saved.parent.iterdir()) == [saved]


def test_damage_anywhere_is_an_error_or_harmless(saved):
    whole, expected = saved.read_bytes(), load(saved).predict_proba(X)
    for place in range(0, len(whole), 7):
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 0x55]) + whole[place + 1 :]):
            saved.write_bytes(damaged)
            try:
                model = load(saved)
            except ValueError as error:
                assert "model.rankone" in str(error)
            else:
                np.testing.assert_array_equal(model.predict_proba(X), expected)


def test_a_newer_format(saved):
    rewrite(saved, "model.json", lambda text: json.dumps(json.loads(text) | {"format": _storage.FORMAT + 1}))
    with pytest.raises(ValueError, match="from a newer rankone"):
        load(saved)


def test_only_known_classes_load(saved):
    rewrite(saved, "model.json", lambda text: text.replace(b"LogisticRegression", b"Popen"))
    with pytest.raises(ValueError, match="'Popen'"):
        load(saved)


@pytest.mark.parametrize("array", [np.array([{}]), np.zeros((3, 7))])
def test_pickled_or_misshapen_arrays_are_refused(saved, array):
    np.save(stream := io.BytesIO(), array)
    rewrite(saved, "arrays/1.npy", lambda _: stream.getvalue())
    with pytest.raises(ValueError, match="damaged"):
        load(saved)


def test_a_file_that_unpacks_past_the_limit(saved, monkeypatch):
    monkeypatch.setattr(_storage.archive, "MAX_UNPACKED_BYTES", 100)
    with pytest.raises(ValueError, match="more than a model file may hold"):
        load(saved)


def fields_in(node, path=()):
    """The path to every named field of every object in a model's JSON."""
    for key, item in node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ():
        if path[-1:] in (("state",), ("fields",)) and not {"candidates", "levels", "kinds"} & set(path):
            yield (*path, key)
        yield from fields_in(item, (*path, key))


@pytest.mark.parametrize("source", sorted(RELEASED.glob("format-1/*.rankone")), ids=lambda path: path.stem)
@pytest.mark.slow
def test_a_missing_or_renamed_field_is_an_error(source, tmp_path):
    save(load(source), path := tmp_path / "m")
    text = zipfile.Path(path, "model.json").read_text()
    assert not re.search(r'"_\w+":', text)
    for *parents, name in fields_in(json.loads(text)):
        for renames in (False, True):
            document = json.loads(text)
            fields = functools.reduce(operator.getitem, parents, document)
            value = fields.pop(name)
            fields |= {f"{name}2": value} if renames else {}
            rewrite(path, "model.json", lambda _, document=document: json.dumps(document))
            with pytest.raises(ValueError, match=name):
                load(path)


def test_a_state_is_checked_field_by_field():
    state = LogisticRegression().fit(X, codes).to_state()
    np.testing.assert_array_equal(LogisticRegression.from_state(state).coef_, state["fitted"]["weights"])
    for change, cause in (
        ({"weights": np.zeros((3, 9))}, "weights does not fit"),
        ({"extra": 1}, "extra is not known"),
    ):
        with pytest.raises(ValueError, match=cause):
            LogisticRegression.from_state(state | {"fitted": state["fitted"] | change})


@pytest.mark.parametrize("output", [None, "pandas"])
@pytest.mark.parametrize(
    "scaler", [StandardScaler(with_mean=False), MinMaxScaler((-1, 2)), MaxAbsScaler(), RobustScaler()]
)
def test_a_scaler_keeps_its_public_attributes_and_its_output(scaler, output, tmp_path):
    model = make_pipeline(clone(scaler).set_output(transform=output), LogisticRegression()).fit(FRAME, NAMES)
    save(model, tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert (repr(loaded), vars(loaded[0]).keys()) == (repr(model), vars(model[0]).keys())
    np.testing.assert_array_equal(loaded.predict_proba(FRAME), model.predict_proba(FRAME))


def test_every_family_has_a_released_file():
    text = "".join(
        zipfile.Path(path, "model.json").read_text() for path in RELEASED.glob(f"format-{_storage.FORMAT}*/*.rankone")
    )
    assert all(f'"{family.estimator.__name__}"' in text for family in families())
