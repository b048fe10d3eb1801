"""Sentence embeddings by ONNX Runtime, on this machine. Only a model's own files are ever fetched."""

import hashlib
import json
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import numpy as np

from rankone._core import progress
from rankone._core.messages import InputError, OptionError
from rankone._core.types import Array

TOKENIZER = "tokenizer.json"
POOLING = "1_Pooling/config.json"
SETTINGS = "sentence_bert_config.json"
NETWORK = "onnx/model.onnx"
# If a model does not say, this much of a text is read, as all-MiniLM-L6-v2 does.
MOST_TOKENS = 256
BATCH_TOKENS = 1024
SORTED_TEXTS = 512


@dataclass(frozen=True)
class Embedding:
    """A model's Hugging Face name or folder, the hash of its files, and the length of its vectors."""

    name: str
    sha256: str
    width: int

    @classmethod
    def named(cls, name: str) -> Self:
        """Load a model by its name or folder. It is downloaded, unless it is on this machine."""
        name = str(folder.resolve()) if (folder := Path(name).expanduser()).is_dir() else str(name)
        network = _network(name, may_download=True)
        return cls(name, network.sha256, network.width)

    def moved_to(self, name: str) -> Self:
        return replace(self, name=self._checked(self.named(name).name)[0])

    def _checked(self, name: str) -> tuple[str, "Network"]:
        if (network := _network(name, may_download=False)).sha256 != self.sha256:
            template = "{name!r} is not the embedding model that was fitted with: its files have another hash."
            raise InputError(template + " Give that one's folder as {embed=}, or fit again.", name=name)
        return name, network

    def __call__(self, texts: Sequence[str]) -> Array:
        """Give a row of length 1 for each text, or of zeros for an empty one. Each batch is cached as it is done."""
        import platformdirs

        network = self._checked(self.name)[1]
        folder = platformdirs.user_cache_path("rankone", ensure_exists=True)
        keys = {text: hashlib.sha256(text.encode(errors="replace")).digest() for text in texts if text}
        found = {"": bytes(4 * self.width)}
        try:
            with closing(sqlite3.connect(path := folder / f"vectors-{self.sha256[:32]}.sqlite", timeout=60)) as cache:
                cache.execute("PRAGMA synchronous = OFF")
                cache.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
                for text, key in keys.items():
                    for (vector,) in cache.execute("SELECT vector FROM vectors WHERE key = ?", [key]):
                        found[text] = vector
                new = sorted(keys.keys() - found.keys(), key=lambda text: (len(text), text))
                for done in network.batches(new):
                    found |= done
                    with cache:
                        cache.executemany(
                            "REPLACE INTO vectors VALUES (?, ?)", [(keys[place], done[place]) for place in done]
                        )
        except sqlite3.Error as error:
            raise InputError(
                "the cache of vectors failed: {cause}. It is safe to delete.", cause=error, source=path
            ) from None
        return np.frombuffer(b"".join(found[text] for text in texts), np.float32).reshape(-1, self.width)


class Network:
    """A tokenizer and a transformer, pooled as Sentence Transformers would pool it."""

    def __init__(self, files: dict[str, Path]) -> None:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation

        digest = hashlib.sha256()
        for name in sorted(files):
            with files[name].open("rb") as stream:
                digest.update(hashlib.file_digest(stream, "sha256").digest())
        self.sha256 = digest.hexdigest()
        said: list[Any] = [
            json.loads(files[file_name].read_bytes()) if file_name in files else {} for file_name in (POOLING, SETTINGS)
        ]
        pooling, settings = said
        self._takes_first = bool(pooling.get("pooling_mode_cls_token"))
        if not (self._takes_first or pooling.get("pooling_mode_mean_tokens", True)):
            raise ValueError("it pools neither by the mean nor by the first token")
        tokenizer = Tokenizer.from_file(files[TOKENIZER])
        tokenizer.padding = None
        tokenizer.truncation = Truncation(settings.get("max_seq_length") or MOST_TOKENS)
        self._tokenizer = tokenizer.compile()
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(files[NETWORK], providers=["CPUExecutionProvider"])
        self.width = self._pooled([self._tokenizer.encode("a").ids]).shape[1]

    def batches(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        """Embed texts, a batch at a time. Texts of like length go together, so that little is padding."""
        if texts:
            progress.restart(f"Embedding {len(texts):,} texts")
        for start in range(0, len(texts), SORTED_TEXTS):
            some = texts[start : start + SORTED_TEXTS]
            encoded = self._tokenizer.encode_batch([text.encode(errors="replace").decode() for text in some])
            waiting = sorted(
                zip(some, (encoding.ids for encoding in encoded), strict=True), key=lambda pair: -len(pair[1])
            )
            while waiting:
                count = max(1, BATCH_TOKENS // max(1, len(waiting[0][1])))
                batch = dict(waiting[:count])
                waiting = waiting[count:]
                yield dict(zip(batch, map(bytes, self._pooled(list(batch.values()))), strict=True))
                progress.advance(len(batch) / len(texts))

    def _pooled(self, tokens: list[list[int]]) -> Array:
        mask = np.arange(max(map(len, tokens))) < np.array(list(map(len, tokens)))[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        inputs = {"input_ids": ids, "attention_mask": mask.astype(np.int64), "token_type_ids": 0 * ids}
        states = self._session.run(None, {wanted.name: inputs[wanted.name] for wanted in self._session.get_inputs()})[0]
        if states.ndim == 3:
            states = states[:, 0] if self._takes_first else (states * mask[:, :, None]).sum(axis=1)
        return (states / np.linalg.norm(states, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)


def _network(name: str, *, may_download: bool) -> Network:
    if not all(map(find_spec, ("onnxruntime", "tokenizers", "huggingface_hub", "platformdirs"))):
        raise OptionError("embed", "Embeddings need the extra `text`: pip install 'rankone[text]'.")
    files = _in_folder(Path(name)) if Path(name).is_dir() else _from_hub(name, may_download=may_download)
    if lacking := [file_name for file_name in (TOKENIZER, NETWORK) if file_name not in files]:
        template = (
            "there is no {file} in {name!r}. {option} needs a model in ONNX form, such as Xenova/all-MiniLM-L6-v2."
        )
        raise OptionError("embed", template, name=name, file=lacking[0])
    try:
        return _loaded(*((file_name, path, path.stat().st_mtime_ns) for file_name, path in files.items()))
    except Exception as error:
        # The two libraries raise exceptions of no common kind.
        raise OptionError("embed", "{name!r} cannot be run: {cause}.", name=name, cause=error) from None


@lru_cache(1)
def _loaded(*files: tuple[str, Path, int]) -> Network:
    return Network({name: path for name, path, _ in files})


def _in_folder(folder: Path) -> dict[str, Path]:
    places = [(NETWORK, "model.onnx"), *((name, name) for name in (TOKENIZER, POOLING, SETTINGS, NETWORK))]
    return {name: folder / place for name, place in places if (folder / place).is_file()}


def _from_hub(name: str, *, may_download: bool) -> dict[str, Path]:
    from huggingface_hub import errors, hf_hub_download, try_to_load_from_cache

    try:
        # The network is fetched last, so where it is, the rest are.
        if isinstance(cached := try_to_load_from_cache(name, NETWORK), str):
            return _in_folder(Path(cached).parents[1])
        if not may_download:
            template = "the model needs the embeddings {name!r}, which are not on this machine. "
            raise InputError(template + "To fetch them, give {embed=:{name}}.", name=name)
        progress.restart(f"Downloading {name}")
        files: dict[str, Any] = {}
        for file_name in (TOKENIZER, POOLING, SETTINGS, NETWORK):
            try:
                files[file_name] = Path(hf_hub_download(name, file_name))
            except errors.EntryNotFoundError as error:
                # A mirror's plain 404 comes as the cause of another error.
                if getattr(getattr(error.__cause__ or error, "response", None), "status_code", None) != 404:
                    raise
    except (OSError, errors.EntryNotFoundError, errors.HFValidationError) as error:
        template = "{option:{name}} is not a folder, and cannot be fetched from Hugging Face: {cause}"
        raise OptionError("embed", template, name=name, cause=str(error).strip().splitlines()[0]) from None
    return files
