"""Merging reference exports: how many duplicates are found, how many papers are lost, and how long it takes."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

import rankone

from harness import COMMAND, REPORTING_PEAK, check, public_file


def merge_duplicates():
    if not (path := public_file("exports/duplicates_labelled.csv.gz")):
        return
    table = pd.read_csv(path, dtype=str)
    is_unique = table.pop("verdict") == "unique"
    with tempfile.TemporaryDirectory() as folder:
        merged = rankone.merge(table, out=Path(folder) / "r.csv")
        papers = pd.read_csv(Path(folder) / "r.csv.sources.csv")["id"]
    print(f"{len(table):,} references: {merged.records} are kept, with {len(merged.doubtful)} doubtful pairs")
    check("more or fewer than the 584 that people kept", abs(merged.records - is_unique.sum()), most=10)
    check("distinct papers lost", papers[is_unique].duplicated().sum(), most=2)


def merge_speed():
    """Copies of the real references, each set with its own words in the titles, DOIs and years."""
    if not (path := public_file("exports/duplicates_labelled.csv.gz")):
        return
    table = pd.read_csv(path, dtype=str).drop(columns="verdict")
    words = sorted({word for title in table["title"] for word in title.lower().split() if len(word) > 4})
    copies = []
    for seed in range(28):
        swaps = dict(zip(words, np.random.default_rng(seed).permutation(words), strict=True))
        titles = [" ".join(swaps.get(word, word) for word in title.lower().split()) for title in table["title"]]
        copies.append(table.assign(title=titles, doi=table["doi"] + f"-{seed}", year=table["year"].astype(int) - seed))
    with tempfile.TemporaryDirectory() as folder:
        pd.concat(copies)[:50_000].to_csv(Path(folder) / "a.csv", index=False)
        start = time.perf_counter()
        line = [sys.executable, "-c", REPORTING_PEAK + COMMAND, "merge", "a.csv", "--out", "r.csv"]
        ran = subprocess.run(line, cwd=folder, capture_output=True, text=True, check=True)
        seconds = time.perf_counter() - start
    print(f"50,000 references, through the command: {ran.stdout.splitlines()[0]}")
    check("seconds", seconds, most=30)
    check("GB at the peak", int(ran.stderr.split()[-1]) / 2**20, most=1)


JOBS = [merge_duplicates, merge_speed]
