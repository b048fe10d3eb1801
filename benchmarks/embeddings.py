"""Our sentence embeddings against Sentence Transformers' own, for one network under each setting that we accept."""

import json
import os
import subprocess
import tempfile
from functools import cache
from pathlib import Path

import huggingface_hub
import numpy as np

from rankone._features.text.embedding import Embedding
from rankone._features.text.embedding.settings import MODULES, POOLING, POOLING_FLAGS, PROMPTS, TOKENIZER_CONFIG

from harness import check

ORIGINAL = "sentence-transformers/all-MiniLM-L6-v2"
IN_ONNX = "Xenova/all-MiniLM-L6-v2"
SENTENCE = "sentence_bert_config.json"
TEXTS = [
    "The weather is lovely today.",
    "HE DROVE to the Stadium, then walked",
    "  Padded, with a\nline break ",
    "Crème brûlée à Zürich, ΟΔΟΣ, 東京 🙂",
    "A [SEP] and a [MASK] typed in",
    "x",
    " ".join(f"Sentence {number} tells of something else." for number in range(100)),
]
MODES = list(POOLING_FLAGS.values())
PROMPT = {"prompts": {"query": "Represent this Question: ", "document": "passage: "}, "default_prompt_name": "query"}


hf_hub_download = cache(huggingface_hub.hf_hub_download)


def pooling(**settings):
    return {POOLING: {"embedding_dimension": 384, **settings}}


def tokenizer(**settings):
    return {TOKENIZER_CONFIG: {"tokenizer_class": "BertTokenizer", "model_max_length": 512, **settings}}


# For each kind of setting, the files that replace the original's. None removes one.
CASES = {
    "As published": [{}],
    "With no Sentence Transformers files": [dict.fromkeys([MODULES, POOLING, PROMPTS, SENTENCE])],
    "Each pooling_mode": [pooling(pooling_mode=mode) for mode in MODES],
    "Each older flag, and none": [*(pooling(**{flag: True}) for flag in POOLING_FLAGS), pooling()],
    "Several poolings": [pooling(pooling_mode=MODES[::-1]), pooling(**dict.fromkeys(POOLING_FLAGS, True))],
    "A default prompt": [{PROMPTS: PROMPT}, {PROMPTS: PROMPT | {"default_prompt_name": None}}],
    "Each pooling without its prompt": [
        *({PROMPTS: PROMPT} | pooling(pooling_mode=mode, include_prompt=False) for mode in [*MODES, MODES]),
        pooling(include_prompt=False),
    ],
    "Limits on tokens": [
        {SENTENCE: {"max_seq_length": 8}, PROMPTS: PROMPT},
        {SENTENCE: {"max_seq_length": 300}} | tokenizer(model_max_length=20),
        {SENTENCE: None} | tokenizer(model_max_length=20),
        {SENTENCE: None} | tokenizer(model_max_length=10**30),
        {SENTENCE: None, "sentence_roberta_config.json": {"max_seq_length": 12}},
        tokenizer(truncation_side="left"),
    ],
    "Case and accents": [
        tokenizer(do_lower_case=False),
        tokenizer(do_lower_case=False) | {SENTENCE: {"max_seq_length": 256, "do_lower_case": True}},
        tokenizer(strip_accents=False, tokenize_chinese_chars=False),
    ],
    "truncate_dim": [
        {PROMPTS: {"truncate_dim": 64}},
        {PROMPTS: {"truncate_dim": 500}} | pooling(pooling_mode=["max", "cls"]),
    ],
}


def model_folder(parent, changes):
    """Make a folder that both can load: the original's files and the ONNX network, with these changes."""
    names = [
        MODULES,
        POOLING,
        PROMPTS,
        SENTENCE,
        TOKENIZER_CONFIG,
        "config.json",
        "tokenizer.json",
        "model.safetensors",
    ]
    folder = Path(tempfile.mkdtemp(dir=parent))
    (folder / POOLING).parent.mkdir()
    (folder / "model.onnx").symlink_to(hf_hub_download(IN_ONNX, "onnx/model.onnx"))
    for name in set(names) - set(changes):
        (folder / name).symlink_to(hf_hub_download(ORIGINAL, name))
    for name, content in changes.items():
        if content is not None:
            (folder / name).write_text(json.dumps(content))
    return folder


def embeddings():
    with tempfile.TemporaryDirectory() as scratch:
        folders = {title: [model_folder(scratch, changes) for changes in cases] for title, cases in CASES.items()}
        peer = [Path(os.environ["SENTENCES_PYTHON"]).absolute(), Path(__file__).with_name("sentences_peer.py")]
        request = json.dumps([TEXTS, [str(folder) for group in folders.values() for folder in group]])
        said = subprocess.run(peer, input=request, stdout=subprocess.PIPE, text=True, check=True)
        print(
            f"    The largest difference in any entry from Sentence Transformers {said.stdout.strip()}, in millionths"
        )
        # So that no vector comes from an earlier run.
        os.environ["XDG_CACHE_HOME"] = scratch
        for title, group in folders.items():
            differences = [Embedding.named(str(folder))(TEXTS) - np.load(folder / "expected.npy") for folder in group]
            check(f"{title} ({len(group)})", 1e6 * max(np.abs(one).max() for one in differences), most=100)


JOBS = [embeddings]
