"""A tiny embedding model in ONNX form, its NumPy twin, and a stand-in for Hugging Face."""

import hashlib
import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

# Model files that format 2's own code wrote, with what they predicted and the tiny model that they used.
FORMAT_2 = Path(__file__).parent / "released" / "embeddings" / "format-2"
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]"]
WORDS = [*SPECIAL, "ask", "about", "red", "Red", "green", "blue", "fox", "owl", "bus", "van", "runs", "stops"]
WIDTH = 6
POOLING = "1_Pooling/config.json"
SENTENCE = "sentence_bert_config.json"
PROMPTS = "config_sentence_transformers.json"


def modules(*kinds):
    paths = ["", *(f"{place}_{kind}" for place, kind in enumerate(kinds[1:], 1))]
    return [
        {"type": f"sentence_transformers.models.{kind}", "path": path} for kind, path in zip(kinds, paths, strict=True)
    ]


def weights(seed):
    return np.random.default_rng(seed).normal(size=(len(WORDS), WIDTH)).astype(np.float32)


def tokenizer():
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [{"id": id, "content": word, "special": True, **flags} for id, word in enumerate(SPECIAL)],
        "normalizer": {
            "type": "BertNormalizer",
            "clean_text": True,
            "handle_chinese_chars": True,
            "strip_accents": None,
            "lowercase": False,
        },
        "pre_tokenizer": {"type": "Whitespace"},
        "post_processor": {"type": "BertProcessing", "cls": ["[CLS]", 2], "sep": ["[SEP]", 3]},
        "model": {"type": "WordLevel", "vocab": {word: id for id, word in enumerate(WORDS)}, "unk_token": "[UNK]"},
    }


def network(seed, output="last_hidden_state", extra_inputs=()):
    """Each token's state is its own weights, plus a tenth of the sum over its text."""
    nodes = [
        helper.make_node("Gather", ["weights", "input_ids"], ["own"]),
        helper.make_node("Cast", ["attention_mask"], ["mask"], to=TensorProto.FLOAT),
        helper.make_node("Einsum", ["own", "mask"], ["sums"], equation="btw,bt->bw"),
        helper.make_node("Constant", [], ["axis"], value_ints=[1]),
        helper.make_node("Constant", [], ["tenth"], value_float=0.1),
        helper.make_node("Unsqueeze", ["sums", "axis"], ["rows"]),
        helper.make_node("Mul", ["rows", "tenth"], ["context"]),
        helper.make_node("Add", ["own", "context"], [output]),
    ]
    names = ["input_ids", "attention_mask", *extra_inputs]
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT64, ["texts", "tokens"]) for name in names]
    outputs = [helper.make_tensor_value_info(output, TensorProto.FLOAT, ["texts", "tokens", WIDTH])]
    graph = helper.make_graph(nodes, "tiny", inputs, outputs, [numpy_helper.from_array(weights(seed), "weights")])
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", 14)], ir_version=8)


def write_model(folder, files=None, seed=0, **options):
    """Write a model whose weights are in a file of their own, with some more `files` of JSON."""
    (folder / "onnx").mkdir(parents=True)
    external = {"save_as_external_data": True, "location": "model.onnx_data", "size_threshold": 0}
    onnx.save(network(seed, **options), folder / "onnx/model.onnx", **external)
    for name, content in {"tokenizer.json": tokenizer(), **(files or {})}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    return str(folder)


def twin(text, modes=("mean",), *, seed=0, prompt="", pools_prompt=True, most=256, left=False, width=None):
    """Embed one text as Sentence Transformers does, with its masks."""
    words = (prompt + text).split()
    words = ["[CLS]", *(words[2 - most :] if left else words[: most - 2]), "[SEP]"]
    own = weights(seed)[[WORDS.index(word) if word in WORDS else 1 for word in words]].astype(float)
    states = own + own.sum(axis=0) / 10
    mask = np.ones(len(words))
    if prompt and not pools_prompt:
        mask[: 1 + len(prompt.split())] = 0
    ramp = mask * np.arange(1, len(words) + 1)
    pooled = {
        "cls": states[mask.argmax()],
        "max": np.where(mask[:, None], states, -np.inf).max(axis=0),
        "mean": mask @ states / mask.sum(),
        "mean_sqrt_len_tokens": mask @ states / np.sqrt(mask.sum()),
        "weightedmean": ramp @ states / ramp.sum(),
        "lasttoken": states[-1],
    }
    vector = np.concatenate([pooled[mode] for mode in modes])[:width]
    return vector / np.linalg.norm(vector)


class Hub:
    """Serves folders as the commits of one model, into a cache laid out as Hugging Face's is."""

    def __init__(self, scratch, monkeypatch):
        self.commits = {}
        self.downloads = []
        self.is_reachable = True
        self.machines = 0
        self.scratch = scratch
        self.monkeypatch = monkeypatch
        monkeypatch.setattr("huggingface_hub.model_info", self.model_info)
        monkeypatch.setattr("huggingface_hub.hf_hub_download", self.download)
        self.new_machine()

    def new_machine(self):
        self.machines += 1
        home = self.scratch / f"machine-{self.machines}"
        self.cache = home / "hub"
        self.downloads.clear()
        self.monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(self.cache))
        self.monkeypatch.setattr("platformdirs.user_cache_path", lambda *_: home / "rankone")

    def publish(self, folder):
        commit = hashlib.sha1(str(folder).encode()).hexdigest()
        self.commits[commit] = Path(folder)
        return commit

    def model_info(self, name, revision=None):
        if not self.is_reachable:
            raise RuntimeError("no connection")
        commit = revision or list(self.commits)[-1]
        if commit not in self.commits:
            error = OSError("no such revision")
            error.response = SimpleNamespace(status_code=404)
            raise error
        folder = self.commits[commit]
        names = [path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()]
        return SimpleNamespace(sha=commit, siblings=[SimpleNamespace(rfilename=name) for name in names])

    def download(self, name, file, revision):
        root = self.cache / f"models--{name.replace('/', '--')}"
        path = root / "snapshots" / revision / file
        if not path.exists():
            self.downloads.append(file)
            content = (self.commits[revision] / file).read_bytes()
            blob = root / "blobs" / hashlib.sha256(content).hexdigest()
            blob.parent.mkdir(parents=True, exist_ok=True)
            blob.write_bytes(content)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.symlink_to(blob)
        return str(path)


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    """Keep the vectors of each test apart, and out of the user's cache."""
    monkeypatch.setattr("platformdirs.user_cache_path", lambda *_, **__: tmp_path / "cache")
    return tmp_path / "cache"
