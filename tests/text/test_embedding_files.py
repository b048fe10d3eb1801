"""An embedding model's hash, its revision on Hugging Face, the caches, and the model files of format 2."""

import json
import shutil
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import helper, numpy_helper
from sklearn.pipeline import make_pipeline

import rankone
from rankone import InputError
from rankone._features.text.embedding import Embedding
from rankone._features.text.embedding.external_weights import weight_files

from networks import FORMAT_2, POOLING, PROMPTS, SENTENCE, Hub, modules, network, twin, write_model

NAME = "example/tiny"
FILES = {
    "modules.json": modules("Transformer", "Pooling"),
    POOLING: {"pooling_mode": "max"},
    SENTENCE: {"max_seq_length": 9},
    PROMPTS: {"truncate_dim": 5},
    "tokenizer_config.json": {"do_lower_case": True},
    "config.json": {"max_position_embeddings": 20},
}
ALL_FILES = [*FILES, "tokenizer.json", "onnx/model.onnx", "onnx/model.onnx_data"]
TABLE = pd.DataFrame({"note": ["red fox runs", "blue owl runs", "red bus stops", "blue van stops"] * 2})


@pytest.fixture
def hub(tmp_path, monkeypatch):
    return Hub(tmp_path, monkeypatch)


def saved_model(path, embed):
    model = make_pipeline(rankone.TableEncoder(text=["note"], embed=embed), rankone.LogisticRegression())
    rankone.save(model.fit(TABLE, [0, 0, 1, 1] * 2), path)
    return model.decision_function(TABLE)


def test_models_that_differ_only_in_external_weights_share_nothing(tmp_path):
    base, tuned = (Embedding.named(write_model(tmp_path / str(seed), seed=seed)) for seed in (0, 1))
    assert (tmp_path / "0/onnx/model.onnx").read_bytes() == (tmp_path / "1/onnx/model.onnx").read_bytes()
    for seed, model in enumerate([base, tuned]):
        np.testing.assert_allclose(model(["red fox"])[0], twin("red fox", seed=seed), atol=1e-6)
    with pytest.raises(InputError, match="another hash"):
        base.moved_to(tuned.name)


@pytest.mark.parametrize("name", ALL_FILES)
def test_the_hash_covers_every_file(name, tmp_path):
    model = Embedding.named(write_model(tmp_path / "m", FILES))
    with (tmp_path / "m" / name).open("ab") as stream:
        # To a network, this is one more field: its version.
        stream.write(b"\x28\x01" if name.endswith(".onnx") else b" ")
    assert Embedding.named(model.name).sha256 != model.sha256
    with pytest.raises(InputError, match="another hash"):
        model(["red"])


def test_external_weights_are_found_wherever_a_tensor_can_be(tmp_path):
    def tensor(location):
        value = numpy_helper.from_array(np.ones(3, np.float32), location)
        onnx.external_data_helper.set_external_data(value, location, offset=0)
        value.ClearField("raw_data")
        return value

    def constant(location):
        return helper.make_node("Constant", [], [location], value=tensor(location))

    model = network(0)
    branch = helper.make_graph([constant("b")], "branch", [], [], [tensor("c")])
    model.graph.node.extend([constant("a"), helper.make_node("If", ["x"], ["y"], then_branch=branch)])
    model.graph.sparse_initializer.append(helper.make_sparse_tensor(tensor("d"), tensor("e"), [3]))
    model.functions.append(helper.make_function("own", "f", [], [], [constant("f/g")], []))
    (tmp_path / "m").write_bytes(model.SerializeToString())
    assert weight_files(tmp_path / "m") == ["a", "b", "c", "d", "e", "f/g"]


def test_missing_weights_and_damaged_networks_are_named(tmp_path):
    folder = write_model(tmp_path)
    (tmp_path / "onnx/model.onnx_data").unlink()
    with pytest.raises(InputError, match=r"there is no onnx/model\.onnx_data"):
        Embedding.named(folder)
    whole = (tmp_path / "onnx/model.onnx").read_bytes()
    for content in (b"", whole[:100], b"\xff" * 50):
        (tmp_path / "onnx/model.onnx").write_bytes(content)
        with pytest.raises(InputError, match="is damaged"):
            Embedding.named(folder)


def test_the_cache_of_vectors_is_private(tmp_path, own_cache):
    own_cache.mkdir(mode=0o755)
    Embedding.named(write_model(tmp_path / "m"))(["red fox"])
    assert [path.stat().st_mode & 0o777 for path in [own_cache, *own_cache.iterdir()]] == [0o700, 0o600]


def test_a_saved_model_fetches_its_own_revision_and_only_when_asked(hub, tmp_path):
    first = hub.publish(write_model(tmp_path / "first", FILES | {"README.md": "unused"}))
    expected = saved_model(tmp_path / "m", NAME)
    assert sorted(hub.downloads) == sorted(ALL_FILES)
    second = hub.publish(write_model(tmp_path / "second", FILES, seed=1))
    hub.new_machine()
    with pytest.raises(InputError, match="To fetch them"):
        rankone.load(tmp_path / "m").predict(TABLE)
    assert not hub.downloads
    assert (Embedding.named(NAME).revision, Embedding.named(f"{NAME}@{first}").revision) == (second, first)
    hub.new_machine()
    np.testing.assert_array_equal(rankone.load(tmp_path / "m", embed=NAME).decision_function(TABLE), expected)
    hub.is_reachable = False
    for embed in (None, NAME):
        np.testing.assert_array_equal(rankone.load(tmp_path / "m", embed=embed).decision_function(TABLE), expected)


def test_the_same_files_under_another_commit_will_do(hub, tmp_path):
    hub.publish(write_model(tmp_path / "first", FILES))
    model = Embedding.named(NAME)
    hub.commits.clear()
    commit = hub.publish(write_model(tmp_path / "copy", FILES))
    assert model.moved_to("other/copy").revision == commit
    hub.publish(write_model(tmp_path / "tuned", FILES, seed=1))
    with pytest.raises(InputError, match="another hash"):
        model.moved_to("other/tuned")


@pytest.mark.parametrize("lost", ALL_FILES)
def test_a_partial_cache_is_completed(lost, hub, tmp_path):
    commit = hub.publish(write_model(tmp_path / "m", FILES))
    for name in set(ALL_FILES) - {lost}:
        hub.download(NAME, name, commit)
    model = Embedding.named(NAME)
    assert model.sha256 == Embedding.named(str(tmp_path / "m")).sha256
    for mend in (Embedding.named, model.moved_to):
        Path(hub.download(NAME, lost, commit)).unlink()
        hub.downloads.clear()
        with pytest.raises(InputError, match="To fetch them"):
            model(["red"])
        hub.is_reachable = False
        with pytest.raises(InputError, match="no connection"):
            mend(NAME)
        hub.is_reachable = True
        assert (mend(NAME), hub.downloads) == (model, [lost])
    hub.is_reachable = False
    assert Embedding.named(NAME) == model


def test_a_refused_model_downloads_no_weights(hub, tmp_path):
    hub.publish(write_model(tmp_path / "m", FILES | {"modules.json": modules("Transformer", "Pooling", "Dense")}))
    with pytest.raises(InputError, match="Dense"):
        Embedding.named(NAME)
    assert not any("onnx" in name for name in hub.downloads)


def assert_predicts_as_recorded(model, name):
    rows = pd.DataFrame(json.loads((FORMAT_2 / "rows.json").read_text()))
    expected = json.loads((FORMAT_2 / f"{name}.json").read_text())
    np.testing.assert_allclose(model.decision_function(rows), expected, atol=1e-6)


@pytest.mark.parametrize("name", ["whole", "no-pooling", "no-settings"])
def test_a_model_of_format_2_predicts_as_it_did(name, hub, tmp_path):
    """Its files have a prompt, two poolings and a Dense module, which it ignored. Two were fitted on partial caches."""
    path = FORMAT_2 / f"{name}.rankone"
    assert_predicts_as_recorded(rankone.load(path, embed=str(FORMAT_2 / "tiny")), name)
    commit = hub.publish(FORMAT_2 / "tiny")
    rankone.save(rankone.load(path, embed=NAME), tmp_path / "again")
    assert_predicts_as_recorded(rankone.load(path), name)

    hub.publish(write_model(tmp_path / "newer", {"tokenizer.json": {}}))
    hub.new_machine()
    assert_predicts_as_recorded(rankone.load(tmp_path / "again", embed=NAME), name)
    hub.new_machine()
    with pytest.raises(InputError, match="NAME@REVISION"):
        rankone.load(path, embed=NAME)
    assert_predicts_as_recorded(rankone.load(path, embed=f"{NAME}@{commit}"), name)


def test_format_2_shares_no_vectors_with_other_weights(tmp_path):
    """Its hash cannot tell the two apart, but the cache can."""
    shutil.copytree(FORMAT_2 / "tiny", tmp_path / "tuned")
    weights = tmp_path / "tuned/onnx/model.onnx_data"
    (-np.fromfile(weights, np.float32)).tofile(weights)
    rankone.load(FORMAT_2 / "whole.rankone", embed=str(tmp_path / "tuned")).predict(
        pd.read_json(FORMAT_2 / "rows.json")
    )
    assert_predicts_as_recorded(rankone.load(FORMAT_2 / "whole.rankone", embed=str(FORMAT_2 / "tiny")), "whole")
