"""Vectors, class names and images: the labels that they save, and their speed."""

import tempfile
import zipfile
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from threadpoolctl import threadpool_limits

import rankone
from rankone._features.images import embedder, model

from harness import as_a_process, check, check_ratio, in_parallel, public_file

SEEDS = range(5)
TEXT_MODEL = "Xenova/all-MiniLM-L6-v2"
TEXT_COUNTS = (0, 100, 200, 400)
IMAGE_COUNTS = (10, 20, 50, 100)


def accuracies(campaign, labels, test, truth, counts, batch):
    """The accuracy of a campaign's model after so many labels each."""
    found = []
    for count in range(0, max(counts) + 1, batch):
        if count:
            campaign.tell(rows := campaign.ask(batch), labels[rows])
        if count in counts:
            found.append(100 * campaign.model.score(test, truth) if campaign.model else np.nan)
    return found


def banking(job):
    """With shuffled names, each class is given another's name, so that its label is that name too."""
    names, embed, is_unequal, seed = job
    random = np.random.default_rng(seed)
    table = pd.read_csv(public_file("text/banking77_test.csv.gz")).sample(frac=1, random_state=seed)
    classes = np.unique(table["category"])
    if is_unequal:
        chances = dict(zip(random.permutation(classes), 10 / np.arange(1, len(classes) + 1), strict=True))
        table = table[random.random(len(table)) < table["category"].map(chances)]
    labels = table["category"].to_numpy()
    if names == "shuffled":
        labels = random.permutation(classes)[np.searchsorted(classes, labels)]
    n_pool = min(2000, 2 * len(table) // 3)
    with threadpool_limits(1):
        given = None if names == "none" else classes.tolist()
        campaign = rankone.Campaign(table[["text"]][:n_pool], "category", classes=given, embed=embed, random_state=seed)
        return accuracies(campaign, labels, table[n_pool:], labels[n_pool:], TEXT_COUNTS, 20)


def names_banking():
    if not (path := public_file("text/banking77_test.csv.gz")):
        return
    # One process fills the cache of vectors.
    texts = f"rankone.read_table({str(path)!r})[['text']]"
    as_a_process(script=f"import rankone; rankone.TableEncoder(embed={TEXT_MODEL!r}).fit({texts})")
    print(f"Banking77's test file, a pool of 2,000, picks in twenties: accuracy at {TEXT_COUNTS} labels")
    found = {}
    settings = [(names, embed, False) for embed in (TEXT_MODEL, None) for names in ("none", "true", "shuffled")]
    for setting in [*settings, ("none", TEXT_MODEL, True), ("true", TEXT_MODEL, True)]:
        found[setting] = in_parallel(banking, [(*setting, seed) for seed in SEEDS]).mean(axis=0)
        names, embed, is_unequal = setting
        print(
            f"    names: {names}; {embed or 'no embedding'}{'; unequal' * is_unequal}:",
            found[setting].round(1),
            flush=True,
        )
    none, true, shuffled = (found[setting] for setting in settings[:3])
    for place, least in ((1, 60), (3, 84)):
        check(f"no names, at {TEXT_COUNTS[place]}", none[place], least=least)
    for place, least in ((0, 68), (1, 75), (3, 85)):
        check(f"with names, at {TEXT_COUNTS[place]}", true[place], least=least)
    check("shuffled names less none, at 200", shuffled[2] - none[2], least=-1)


def unpacked(name, folder):
    """The table of one of the public sets of photos, with full paths."""
    zipfile.ZipFile(public_file(f"images/{name}.zip")).extractall(folder)
    table = pd.read_csv(Path(folder) / "labels.csv")
    return table.assign(file=[str(Path(folder) / file) for file in table["file"]])


def margin_sampling(X, labels, test, truth, seed):
    """Logistic regression on standardised vectors, from 10 random rows."""
    centre, scale = X.mean(axis=0), X.std(axis=0)
    X, test = (X - centre) / scale, (test - centre) / scale
    rows, found = np.random.default_rng(seed).choice(len(X), 10, replace=False), []
    while len(rows) <= max(IMAGE_COUNTS):
        peer = LogisticRegression(max_iter=1000).fit(X[rows], labels[rows])
        found += [100 * peer.score(test, truth)] if len(rows) in IMAGE_COUNTS else []
        chances = np.sort(peer.predict_proba(X), axis=1)
        margins = chances[:, -1] - chances[:, -2]
        margins[rows] = np.inf
        rows = np.r_[rows, np.argsort(margins)[:10]]
    return found


def images_labels():
    if not public_file("images"):
        return
    print(f"A pool of 1,000 photos, picks in tens: accuracy at {IMAGE_COUNTS} labels, ours and then margin sampling's")
    for name in ("trashnet", "cifar10"):
        with tempfile.TemporaryDirectory() as folder:
            table = unpacked(name, folder)
            vectors = rankone.TableEncoder().fit_transform(table[["file"]])
            found = []
            for seed in SEEDS:
                pool, test = np.split(np.random.default_rng(seed).permutation(len(table)), [1000])
                labels, truth = table["label"].to_numpy()[pool], table["label"].to_numpy()[test]
                campaign = rankone.Campaign(table[["file"]].iloc[pool], "label", random_state=seed)
                ours = accuracies(campaign, labels, table.iloc[test], truth, IMAGE_COUNTS, 10)
                found.append([ours, margin_sampling(vectors[pool], labels, vectors[test], truth, seed)])
        ours, peer = np.mean(found, axis=0)
        check(f"{name}: {ours.round(1)} and {peer.round(1)}; mean lead", (ours - peer).mean(), least=6)


def images_speed():
    import torch
    from PIL import Image
    from transformers import AutoImageProcessor, AutoModel

    if not public_file("images"):
        return
    network = AutoModel.from_pretrained(model.DEFAULT_MODEL).eval()
    processor = AutoImageProcessor.from_pretrained(model.DEFAULT_MODEL)

    def plain_loop():
        batches = ([Image.open(path).convert("RGB") for path in paths[at : at + 32]] for at in range(0, len(paths), 32))
        with torch.inference_mode():
            return torch.cat([network(**processor(batch, return_tensors="pt")).pooler_output for batch in batches])

    def ours():
        embedder.embedder_of.cache_clear()
        with (
            tempfile.TemporaryDirectory() as cache,
            mock.patch("platformdirs.user_cache_path", return_value=Path(cache)),
        ):
            return rankone.TableEncoder().fit_transform(pd.DataFrame({"file": paths}))

    with tempfile.TemporaryDirectory() as folder:
        paths = unpacked("trashnet", folder)["file"][:64].tolist()
        theirs = torch.nn.functional.normalize(plain_loop()).numpy()
        check("largest difference in any entry, in millionths", 1e6 * np.abs(ours() - theirs).max(), most=100)
        check_ratio("64 photos, with nothing cached: a plain loop's time over ours", plain_loop, ours, least=1)


NEXT_PICK = """
import time, numpy as np, pandas as pd, rankone
random = np.random.default_rng(0)
y = random.integers(20, size=100_000)
X = random.standard_normal((100_000, 384), dtype=np.float32)
X += 0.25 * random.standard_normal((20, 384), dtype=np.float32)[y]
campaign = rankone.Campaign(pd.DataFrame({"vector": list(X)}), "y", kind="classes", find=%s)
campaign.tell(np.arange(1000), y[:1000])
rows, times = campaign.ask(1), []
for _ in range(30):
    start = time.perf_counter()
    campaign.tell(rows, y[rows])
    rows = campaign.ask(1)
    times.append(time.perf_counter() - start)
print(np.median(times))
"""


def vectors_next_pick():
    print("From one answer to the next pick: a frame of 100,000 vectors of 384, with 1,000 labels in 20 classes")
    for find in (None, 3):
        seconds, peak, said = as_a_process(script=NEXT_PICK % find)
        check(f"find={find}: the median of 30, in a process of {seconds:.0f} s", float(said), most=0.2)
        check("its peak, in GB", peak, most=1.5)


JOBS = [names_banking, images_labels, images_speed, vectors_next_pick]
