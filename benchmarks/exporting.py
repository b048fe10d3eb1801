"""An exported model in a Python of its own: the wait to start, and for one row."""

import json
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_breast_cancer

import rankone

from harness import check, public_file

ROW_BY_ROW = """
import json, statistics, sys, time
from predict import predict
times = []
for row in json.load(sys.stdin):
    start = time.perf_counter()
    predict([row])
    times.append(time.perf_counter() - start)
print(statistics.median(times))
"""


def waits(model, rows):
    """The seconds from starting Python to its first answer, and those for each later row. Both are medians."""
    with tempfile.TemporaryDirectory() as folder:
        rankone.export(model, folder)
        starts = []
        for _ in range(7):
            start = time.perf_counter()
            command = [sys.executable, Path(folder, "predict.py")]
            subprocess.run(command, input=json.dumps(rows[0]), text=True, capture_output=True, check=True)
            starts.append(time.perf_counter() - start)
        one = subprocess.check_output([sys.executable, "-c", ROW_BY_ROW], input=json.dumps(rows), text=True, cwd=folder)
    return np.median(starts), float(one)


def export_speed():
    cancer = load_breast_cancer(as_frame=True).frame
    cases = {
        "30 numbers, logistic": (cancer, "target", "logistic"),
        "30 numbers, automatic": (cancer, "target", "auto"),
    }
    if path := public_file("text/banking77_test.csv.gz"):
        texts = pd.read_csv(path).sample(2000, random_state=0, ignore_index=True)
        cases["2,000 texts in 77 classes, linear"] = texts, texts.columns[-1], "l2-svm"
        cases["the same, kernel least squares"] = texts, texts.columns[-1], "vectors"
    for name, (table, target, family) in cases.items():
        with warnings.catch_warnings(action="ignore"):
            model = rankone.fit(table, target, model=family).model
        start, one = waits(model, table[:300].astype(str).to_dict("records"))
        if family in ("logistic", "l2-svm"):
            check(f"{name}: seconds to start", start, most=0.5)
            check(f"{name}: milliseconds for a row", 1000 * one, most=1)
        else:
            print(f"    {name}: {start:.2f} s to start, {1000 * one:.2f} ms for a row")


JOBS = [export_speed]
