"""Text: screening against ASReview, stopping against buscarpy, many classes, and speed."""

import json
import os
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC
from threadpoolctl import threadpool_limits

import rankone

from harness import as_a_process, check, in_parallel, public_file

SEEDS = 3
UNTUNED = ("Radjenovic", "Behave", "OODP", "TrustSE")


def asreview(*arguments):
    """Its own code, in an environment of its own, since it needs pandas 2."""
    script = Path(__file__).with_name("asreview_peer.py")
    said = subprocess.run(
        [Path(os.environ["ASREVIEW_PYTHON"]).absolute(), script.absolute(), *map(str, arguments)],
        capture_output=True,
        check=True,
        # It leaves a cache in the folder where it runs.
        cwd=tempfile.gettempdir(),
    )
    return json.loads(said.stdout)


def screened(job):
    """Ours, then ASReview's: the loss, WSS@95, the share read at the stop, and the recall there."""
    path, seed = job
    y = pd.read_csv(path)["included"].to_numpy()
    random = np.random.default_rng(seed)
    start = [int(random.choice(np.flatnonzero(y == label))) for label in (1, 0)]
    peer = asreview("screen", path, *start)
    with threadpool_limits(1):
        (run,) = rankone.simulate(path, "included", find=1, seeds=1, batch=1, start=start, random_state=seed).runs
    ours = *ranking_measures(y[run.order]), run.read_at_stop, run.recall_at_stop
    labels, n_read = np.array(peer[0]), peer[1]
    return [ours, (*ranking_measures(labels), n_read / len(y), labels[:n_read].sum() / y.sum())]


def ranking_measures(labels):
    """Give the loss and WSS@95.

    The loss is ASReview's: the area over the recall curve, between that of the best order and the worst.
    """
    n_rows, found = len(labels), np.cumsum(labels)
    best = np.minimum(np.arange(1, n_rows + 1), found[-1])
    loss = (best - found).sum() / (found[-1] * (n_rows - found[-1]))
    saved = 0.95 - (np.searchsorted(found, 0.95 * found[-1]) + 1) / n_rows
    return loss, saved


def text_screening():
    if not (folder := public_file("screening")):
        return
    paths = sorted(folder.glob("*.csv.gz"), key=lambda path: -path.stat().st_size)
    found = in_parallel(screened, [(path, seed) for path in paths for seed in range(SEEDS)]).reshape(
        len(paths), SEEDS, 2, 4
    )
    print("Ours, then ASReview's: loss, WSS@95, share read at the stop, recall there")
    for path, own in zip(paths, found.mean(axis=1), strict=True):
        print(f"    {path.name:34}", *own.round(3), flush=True)
    ours, peer = found.mean(axis=(0, 1))
    print(f"All the reviews: ours {ours.round(4)}, ASReview's {peer.round(4)}")
    check("lead in WSS@95", ours[1] - peer[1], least=0.02)
    check("loss over ASReview's", ours[0] / peer[0], most=1)
    check("runs that stop with the recall reached", np.mean(found[:, :, 0, 3] >= 0.95), least=0.95)
    check("read, over ASReview with buscarpy", ours[2] / peer[2], most=1.08)
    ours, peer = found[[path.name.startswith(UNTUNED) for path in paths]].mean(axis=(0, 1))
    check(
        f"the same on the reviews that were not tuned on, {ours[2]:.3f} over {peer[2]:.3f}",
        ours[2] / peer[2],
        most=1.08,
    )


def banking_accuracy(job):
    strategy, seed = job
    with threadpool_limits(1):
        replay = rankone.simulate(
            public_file("text/banking77_test.csv.gz"),
            "category",
            strategy=strategy,
            seeds=1,
            budget=400,
            random_state=seed,
        )
    return 1 - replay.curve.picked[-1], 1 - replay.curve.random[-1]


def text_many_classes():
    if not public_file("text/banking77_test.csv.gz"):
        return
    print("Banking77's test file, replayed with no embedding and no names: 400 labels in twenties; 6 seeds")
    (ours, random), (margin, _) = (
        in_parallel(banking_accuracy, [(strategy, seed) for seed in range(6)]).mean(axis=0)
        for strategy in ("auto", "margin")
    )
    check(f"accuracy, beside {random:.3f} in random order", ours, least=0.65)
    check("lead over margin sampling", ours - margin, least=0.02)


def spliced(texts, count):
    """So many distinct texts, each the start of one and the end of another."""
    words, random = [text.split() for text in texts], np.random.default_rng(0)
    pairs = random.integers(len(words), size=(count, 2))
    return pairs[:, 0], [
        " ".join(words[a][: -(-len(words[a]) // 2)] + words[b][len(words[b]) // 2 :]) for a, b in pairs
    ]


def abstracts(count):
    papers = pd.concat(map(pd.read_csv, sorted(public_file("screening").glob("*.csv.gz")))).dropna()
    sources, texts = spliced(papers["abstract"], count)
    return papers.iloc[sources][["title", "included"]].assign(abstract=texts).reset_index(drop=True)


def step_time(source, y, n_labels, **options):
    campaign, times = rankone.Campaign(source, "answer", **options), []
    campaign.tell(np.arange(n_labels), y[:n_labels])
    rows = campaign.ask(1)
    for _ in range(30):
        start = time.perf_counter()
        campaign.tell(rows, y[rows])
        rows = campaign.ask(1)
        times.append(time.perf_counter() - start)
    return np.median(times)


def text_next_pick():
    if not public_file("screening"):
        return
    print("From one answer to the next pick, with 1,000 labels; the median of 30")
    table = abstracts(20_000)
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "table.csv", index=False)
        peer, y = asreview("step", path, 1000), table.pop("included").to_numpy()
        print(f"    ASReview takes {peer:.3f} s with 20,000 abstracts.")
        table.to_csv(path, index=False)
        settings = {"with --find": (table, {"find": 1}), "without": (table, {}), "in a file": (path, {"find": 1})}
        for name, (source, options) in settings.items():
            ours = step_time(source, y, 1000, **options)
            check(f"over ours {name}, {ours:.3f} s", peer / ours, least=3)
    for count in (1100, 2000, 2019, 5000):
        print(f"    {count:,} abstracts: {step_time(table[:count], y, 1000, find=1):.3f} s")


def text_commands():
    if not (folder := public_file("text")):
        return
    train, test = (pd.read_csv(folder / f"banking77_{part}.csv.gz") for part in ("train", "test"))
    with tempfile.TemporaryDirectory() as scratch:
        seconds = min(as_a_process("fit", folder / "sms.csv.gz", "--target", "label")[0] for _ in range(3))
        check("fit sms; seconds", seconds, most=8)
        model = Path(scratch) / "model"
        seconds, peak, _ = as_a_process(
            "fit", folder / "banking77_train.csv.gz", "--target", "category", "--out", model
        )
        check(f"fit Banking77, in {peak:.2f} GB; seconds", seconds, most=60)
        ours = rankone.load(model).score(test, test["category"])
        sources, texts = spliced(train["text"], 200_000)
        labels = train["category"].iloc[sources[:1000]].reset_index(drop=True)
        pd.DataFrame({"text": texts}).assign(category=labels).to_csv(path := Path(scratch) / "pool.csv", index=False)
        seconds, peak, _ = as_a_process("next", path, "--target", "category")
        check("next on 200,000 short texts with 1,000 labels of 77 classes; seconds", seconds, most=60)
        check("its peak, in GB", peak, most=2)
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    for name, vectoriser in (("words", words), ("words and letters", make_union(words, letters))):
        start, peer = (
            time.perf_counter(),
            make_pipeline(vectoriser, GridSearchCV(LinearSVC(), {"C": [0.3, 1, 3]}, n_jobs=2)),
        )
        score = peer.fit(train["text"], train["category"]).score(test["text"], test["category"])
        check(
            f"accuracy {ours:.4f}, less a tuned LinearSVC's on {name} ({time.perf_counter() - start:.0f} s)",
            ours - score,
            least=0,
        )


JOBS = [text_screening, text_many_classes, text_next_pick, text_commands]
