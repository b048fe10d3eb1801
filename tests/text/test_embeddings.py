"""Sentence embeddings, with the real model."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankone as library
from rankone._features.text import embedding
from rankone._features.text.embedding import Embedding

from samples import messages

NAME = "Xenova/all-MiniLM-L6-v2"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path)


@pytest.fixture(scope="module")
def model():
    return Embedding.named(NAME)


def test_vectors_are_the_reference_pooling(model):
    import onnxruntime
    from tokenizers import Tokenizer, Truncation

    texts = ["The weather is lovely today.", "It's so sunny outside!", "He drove to the stadium.", "word " * 400, "é"]
    files, found = embedding._from_hub(NAME, may_download=False), model([*texts, ""])
    tokenizer, session = (
        Tokenizer.from_file(files["tokenizer.json"]).compile(),
        onnxruntime.InferenceSession(files["onnx/model.onnx"]),
    )
    for text, vector in zip(texts, found, strict=False):
        ids = np.array([tokenizer.encode(text, padding=None, truncation=Truncation(256)).ids], dtype=np.int64)
        mean = session.run(None, {"input_ids": ids, "attention_mask": 0 * ids + 1, "token_type_ids": 0 * ids})[0][
            0
        ].mean(axis=0)
        np.testing.assert_allclose(vector, mean / np.linalg.norm(mean), atol=1e-5)
    # As Sentence Transformers' manual prints them.
    np.testing.assert_allclose(found[0] @ found[1:3].T, [0.6660, 0.1046], atol=1e-4)
    assert not found[-1].any()


def test_an_interrupted_run_repeats_nothing(model, monkeypatch):
    texts, pooled, counts = messages(200)["message"].tolist(), embedding.Network._pooled, []

    def counting(network, tokens):
        if len(counts) == 2:
            counts.append(0)
            raise KeyboardInterrupt
        counts.append(len(tokens))
        return pooled(network, tokens)

    model(["first"])
    monkeypatch.setattr(embedding.Network, "_pooled", counting)
    with pytest.raises(KeyboardInterrupt):
        model(texts)
    np.testing.assert_array_equal(model(texts), model(texts[::-1])[::-1])
    assert sum(counts) == 200


def test_a_model_file_names_its_embeddings_and_downloads_nothing(model, rankone, monkeypatch):
    Path("own").mkdir()
    for name, path in embedding._from_hub(NAME, may_download=False).items():
        shutil.copy(path, Path("own") / Path(name).name)
    messages(30).to_csv("t.csv", index=False)
    monkeypatch.setattr("huggingface_hub.hf_hub_download", None)
    rankone("fit", "t.csv", "--target", "topic", "--embed", NAME, "--out", "m")
    saved = json.loads(rankone("inspect", "m", "--json").stdout)["embedding"]
    assert saved == {"name": NAME, "sha256": model.sha256, "width": 384}
    expected = rankone("predict", "m", "t.csv").stdout
    monkeypatch.setattr("huggingface_hub.try_to_load_from_cache", lambda *_: None)
    assert f"give --embed {NAME}" in rankone("predict", "m", "t.csv", status=2).stderr
    assert rankone("predict", "m", "t.csv", "--embed", "own").stdout == expected
    Path("own/tokenizer.json").write_bytes(Path("own/tokenizer.json").read_bytes() + b" ")
    assert "another hash" in rankone("predict", "m", "t.csv", "--embed", "own", status=2).stderr
    Path("own/model.onnx").write_bytes(b"not a network")
    assert "cannot be run" in rankone("fit", "t.csv", "--target", "topic", "--embed", "own", status=2).stderr


def test_embeddings_know_what_words_do_not(model):
    animals, vehicles = (
        ["dog", "cat", "horse", "sheep", "rabbit", "goat"],
        ["bus", "truck", "tram", "van", "scooter", "jeep"],
    )
    table = pd.DataFrame({"t": [f"we saw a {own} there" for own in animals + vehicles], "y": [0] * 6 + [1] * 6})
    new = pd.DataFrame({"t": ["we saw a donkey there", "we saw a motorcycle there"]})
    assert library.fit(table, "y", text="t", embed=NAME).model.predict(new).tolist() == [0, 1]
    assert library.Campaign(table[["t"]], "y", text="t", embed=NAME, find=1, query="a puppy").ask(1).tolist() == [0]
