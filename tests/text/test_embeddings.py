"""Sentence embeddings, with the real model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankone as library
from rankone._features.text.embedding import Embedding, hub
from rankone._features.text.embedding.network import Network

from networks import FORMAT_2
from samples import messages

NAME = "Xenova/all-MiniLM-L6-v2"
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def model():
    return Embedding.named(NAME)


@pytest.fixture
def snapshot(model):
    return hub.cached_snapshots(NAME, model.revision)[0]


def test_vectors_are_the_reference_pooling(model, snapshot):
    import onnxruntime
    from tokenizers import Tokenizer

    texts = [
        "The weather is lovely today.",
        "It's so sunny outside!",
        "He drove to the stadium.",
        "word " * 400 + "end " * 200,
        "é",
    ]
    found = model([*texts, ""])
    tokenizer = Tokenizer.from_file(str(snapshot / "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.enable_truncation(512)
    session = onnxruntime.InferenceSession(snapshot / "onnx/model.onnx")
    for text, vector in zip(texts, found, strict=False):
        ids = np.array([tokenizer.encode(text).ids], dtype=np.int64)
        mean = session.run(None, {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids})[0][
            0
        ].mean(axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)
    # As Sentence Transformers' manual prints them.
    np.testing.assert_allclose(found[0] @ found[1:3].T, [0.6660, 0.1046], atol=1e-4)
    assert not found[-1].any()


def test_an_interrupted_run_repeats_nothing(model, monkeypatch):
    texts, pooled, counts = messages(200)["message"].tolist(), Network._pooled, []

    def counting(network, tokens):
        if len(counts) == 2:
            counts.append(0)
            raise KeyboardInterrupt
        counts.append(len(tokens))
        return pooled(network, tokens)

    model(["first"])
    monkeypatch.setattr(Network, "_pooled", counting)
    with pytest.raises(KeyboardInterrupt):
        model(texts)
    np.testing.assert_array_equal(model(texts), model(texts[::-1])[::-1])
    assert sum(counts) == 200


def test_a_model_file_names_its_embeddings_and_downloads_nothing(model, snapshot, rankone, monkeypatch):
    shutil.copytree(snapshot, "own")
    Path("own/onnx/model.onnx").rename("own/model.onnx")
    messages(30).to_csv("t.csv", index=False)
    Embedding.named(NAME)
    monkeypatch.setattr("huggingface_hub.model_info", None)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    rankone("fit", "t.csv", "--target", "topic", "--embed", NAME, "--out", "m")
    saved = json.loads(rankone("inspect", "m", "--json").stdout)["embedding"]
    assert saved == {"name": NAME, "sha256": model.sha256, "width": 384, "revision": snapshot.name, "recipe": 2}
    expected = rankone("predict", "m", "t.csv").stdout
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", "empty")
    assert f"give --embed {NAME}" in rankone("predict", "m", "t.csv", status=2).stderr
    assert rankone("predict", "m", "t.csv", "--embed", "own").stdout == expected
    Path("own/tokenizer.json").write_bytes(Path("own/tokenizer.json").read_bytes() + b" ")
    assert "another hash" in rankone("predict", "m", "t.csv", "--embed", "own", status=2).stderr
    Path("own/model.onnx").write_bytes(b"not a network")
    assert "cannot be run" in rankone("fit", "t.csv", "--target", "topic", "--embed", "own", status=2).stderr


def test_a_model_of_format_2_still_reads_256_tokens():
    rows = pd.DataFrame(json.loads((FORMAT_2 / "rows.json").read_text()))
    found = library.load(FORMAT_2 / "minilm.rankone", embed=NAME).decision_function(rows)
    np.testing.assert_allclose(found, json.loads((FORMAT_2 / "minilm.json").read_text()), atol=1e-5)


def test_embeddings_know_what_words_do_not(model):
    animals, vehicles = (
        ["dog", "cat", "horse", "sheep", "rabbit", "goat"],
        ["bus", "truck", "tram", "van", "scooter", "jeep"],
    )
    table = pd.DataFrame({"t": [f"we saw a {own} there" for own in animals + vehicles], "y": [0] * 6 + [1] * 6})
    new = pd.DataFrame({"t": ["we saw a donkey there", "we saw a motorcycle there"]})
    assert library.fit(table, "y", text="t", embed=NAME).model.predict(new).tolist() == [0, 1]
    assert library.Campaign(table[["t"]], "y", text="t", embed=NAME, find=1, query="a puppy").ask(1).tolist() == [0]
