"""Sentence Transformers' own vectors. It reads texts and folders as JSON, and saves the vectors in each folder."""

import json
import sys
from pathlib import Path

import numpy as np
import sentence_transformers
import transformers

if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    texts, folders = json.load(sys.stdin)
    for folder in folders:
        model = sentence_transformers.SentenceTransformer(folder, device="cpu")
        np.save(Path(folder, "expected.npy"), model.encode(texts, batch_size=4, normalize_embeddings=True))
    print(sentence_transformers.__version__)
