"""Texts to vectors: tokenize, run the transformer, and pool its states as Sentence Transformers does."""

import json
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import numpy as np

from rankone._core import progress
from rankone._core.messages import counted
from rankone._core.types import Array
from rankone._features.text.embedding.files import NETWORK, TOKENIZER, ModelFiles
from rankone._features.text.embedding.settings import Settings, UnusableError

BATCH_TOKENS = 1024
SORTED_TEXTS = 512
INPUTS = ("input_ids", "attention_mask", "token_type_ids")
# The usual names of the output that has a state for each token.
TOKEN_OUTPUTS = ("last_hidden_state", "token_embeddings")

# Each takes the states of the tokens that count, and their positions in the text, from 1.
POOLINGS: dict[str, Callable[[Array, Array], Array]] = {
    "cls": lambda states, positions: states[0],
    "max": lambda states, positions: states.max(axis=0),
    "mean": lambda states, positions: states.mean(axis=0),
    "mean_sqrt_len_tokens": lambda states, positions: states.sum(axis=0) / np.sqrt(len(states)),
    "weightedmean": lambda states, positions: np.average(states, axis=0, weights=positions),
    "lasttoken": lambda states, positions: states[-1],
}


class Network:
    """A tokenizer and a transformer, ready to run."""

    def __init__(self, files: ModelFiles) -> None:
        import onnxruntime

        self._settings = files.settings
        onnxruntime.disable_telemetry_events()
        with _running():
            description = json.loads(files.paths[TOKENIZER].read_bytes())
            self.tokenizer_json = json.dumps(_with_settings(description, files.settings))
            self._tokenizer = tokenizer_from(self.tokenizer_json)
            self.n_unpooled = 0 if files.settings.pools_prompt else self._prompt_length(description)
            self._session = onnxruntime.InferenceSession(files.paths[NETWORK], providers=["CPUExecutionProvider"])
        self._inputs = [wanted.name for wanted in self._session.get_inputs()]
        for name in self._inputs:
            if name not in INPUTS:
                raise UnusableError("its network needs the input {name!r}, which rankone does not support", name=name)
        outputs = [output.name for output in self._session.get_outputs()]
        preferred = [name for name in outputs if name in TOKEN_OUTPUTS and not files.settings.takes_any_output]
        self.output = (preferred or outputs)[0]
        self.width = self._pooled(self._tokens(["a"])).shape[1]

    def batches(self, texts: list[str]) -> Iterator[dict[str, bytes]]:
        """Embed texts, a batch at a time. Texts of like length go together, so that little is padding."""
        progress.restart(f"Embedding {counted(len(texts), 'text')}")
        # A network that takes no mask would read the padding, so it gets one text at a time.
        most_tokens = BATCH_TOKENS if "attention_mask" in self._inputs else 0
        for start in range(0, len(texts), SORTED_TEXTS):
            some = texts[start : start + SORTED_TEXTS]
            waiting = sorted(zip(some, self._tokens(some), strict=True), key=lambda pair: -len(pair[1]))
            while waiting:
                count = max(1, most_tokens // max(1, len(waiting[0][1])))
                batch = dict(waiting[:count])
                waiting = waiting[count:]
                yield dict(zip(batch, map(bytes, self._pooled(list(batch.values()))), strict=True))
                progress.advance(len(batch) / len(texts))

    def _tokens(self, texts: list[str]) -> list[list[int]]:
        prompted = [(self._settings.prompt + text).encode(errors="replace").decode() for text in texts]
        with _running():
            return [encoding.ids for encoding in self._tokenizer.encode_batch(prompted)]

    def _prompt_length(self, description: dict[str, Any]) -> int:
        """Count the prompt's tokens, with any special one that opens a text, but not one that closes it."""
        tokens = self._tokens([""])[0] if self._settings.prompt else []
        special = {token["id"] for token in description.get("added_tokens", ()) if token["special"]}
        return len(tokens) - 1 if tokens and tokens[-1] in special else len(tokens)

    def _pooled(self, tokens: list[list[int]]) -> Array:
        """Give a vector of length 1 for each list of tokens."""
        lengths = np.array(list(map(len, tokens)))
        mask = np.arange(max(1, lengths.max())) < lengths[:, None]
        ids = np.zeros(mask.shape, np.int64)
        ids[mask] = np.concatenate(tokens)
        inputs = dict(zip(INPUTS, (ids, mask.astype(np.int64), 0 * ids), strict=True))
        with _running():
            [states] = self._session.run([self.output], {name: inputs[name] for name in self._inputs})
        self._check_output(states)
        if states.ndim == 3:
            states = np.array(
                [
                    pooled(row[:length], self._settings.poolings, self.n_unpooled)
                    for row, length in zip(states, lengths, strict=True)
                ]
            )
        vectors = states[:, : self._settings.most_width].astype(np.float64)
        return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True).clip(1e-12)).astype(np.float32)

    def _check_output(self, states: Array) -> None:
        has_tokens = states.ndim == 3 and self.output != "logits"
        # A network that pools for itself cannot be told to leave the prompt out.
        is_pooled = states.ndim == 2 and self.output == "sentence_embedding" and not self.n_unpooled
        if not (has_tokens or is_pooled or self._settings.takes_any_output):
            raise UnusableError("its network gives {name!r}, and not a vector for each token", name=self.output)


def pooled(states: Array, poolings: Sequence[str], n_unpooled: int) -> Array:
    """Join the poolings of one text's states, but for the first few."""
    counted = states[n_unpooled:].astype(np.float64)
    if not len(counted):
        return np.zeros(len(poolings) * states.shape[1])
    positions = np.arange(n_unpooled, len(states)) + 1
    return np.concatenate([POOLINGS[name](counted, positions) for name in poolings])


@lru_cache(1)
def loaded(files: ModelFiles) -> Network:
    """Load a network, unless it is the last one that was loaded."""
    return Network(files)


def _with_settings(description: dict[str, Any], settings: Settings) -> dict[str, Any]:
    """Give a tokenizer.json, with the changes that the settings make to it."""
    normalizer = description.get("normalizer")
    if normalizer and normalizer["type"] == "BertNormalizer":
        normalizer = normalizer | dict(settings.bert_fields)
    if settings.lowers_case:
        normalizer = {"type": "Sequence", "normalizers": [{"type": "Lowercase"}, *filter(None, [normalizer])]}
    side = settings.cuts_from or (description.get("truncation") or {}).get("direction", "right")
    truncation = {
        "max_length": settings.most_tokens,
        "direction": side.title(),
        "strategy": "LongestFirst",
        "stride": 0,
    }
    changes = {"normalizer": normalizer, "padding": None, "truncation": truncation if settings.most_tokens else None}
    return description | changes


def tokenizer_from(description: str) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_str(description)
    # Version 1 must compile it. The extra `images` holds an earlier one, which has no such step.
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


@contextmanager
def _running() -> Iterator[None]:
    try:
        yield
    except UnusableError:
        raise
    except Exception as error:
        # The two libraries raise exceptions of no common kind.
        raise UnusableError("{cause}", cause=str(error).strip().rstrip(".")) from None
