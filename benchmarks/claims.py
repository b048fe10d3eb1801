"""How often "You can stop" and the whole table's intervals are false, when people work untidily."""

import os
import tempfile
import warnings
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit
from threadpoolctl import threadpool_limits

import rankone

from harness import check, in_parallel

RUNS = int(os.environ.get("RANKONE_DRAWS", "400"))
# With 40 found, 3 more are the fewest that spoil a recall of 95%. That is the hardest case for the rule.
N_ROWS, N_EASY, N_HIDDEN = 300, 40, 3
SEARCH = {"find": "yes", "model": "naive-bayes", "drop": ["name"]}


@contextmanager
def scratch_table():
    with tempfile.TemporaryDirectory() as folder, threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        yield Path(folder) / "t.csv"


def papers(random, n_rows, n_easy, n_hidden, prefix="p"):
    """Rows whose hidden relevant ones look less relevant than any other row does."""
    x = np.r_[
        random.normal(6, 1, n_easy), random.normal(-4, 0.1, n_hidden), random.normal(0, 1, n_rows - n_easy - n_hidden)
    ]
    truth = np.where(np.arange(n_rows) < n_easy + n_hidden, "yes", "no")
    table = pd.DataFrame({"x": x.round(5), "truth": truth}).sample(frac=1, random_state=random)
    return table.assign(name=[f"{prefix}{row}" for row in range(n_rows)]).reset_index(drop=True)


def is_stop_false(job):
    """Run one search until it says to stop, or the last relevant row is near. Return whether that was false."""
    setting, seed = job
    random = np.random.default_rng(seed)
    table = papers(random, N_ROWS, N_EASY, 0 if setting == "rows added" else N_HIDDEN)
    with scratch_table() as path:
        table.drop(columns="truth").assign(y="").to_csv(path, index=False)
        people = [
            rankone.Campaign(path, "y", annotator=name, random_state=seed, **SEARCH)
            for name in ("Ann", "Bo", "Cy")[: 3 if setting == "a team" else 1]
        ]
        ann = people[0]
        known = [
            int(np.flatnonzero((table["truth"] == "yes") & (table["x"] > 0))[0]),
            *np.flatnonzero(table["truth"] == "no")[:2],
        ]
        ann.tell(known, table["truth"][known])
        late = []
        for turn in range(10_000):
            recall = ann.picks(0).recall
            if setting == "rows added" and len(table) == N_ROWS and recall.can_stop:
                table = pd.concat([table, papers(random, 100, 0, N_HIDDEN, "q")], ignore_index=True)
                pd.concat([table[N_ROWS:][["x", "name"]], pd.read_csv(path)])[["x", "name", "y"]].to_csv(
                    path, index=False
                )
                continue
            is_enough = recall.found >= 0.95 * (table["truth"] == "yes").sum()
            if recall.can_stop or (is_enough and (setting != "rows added" or len(table) > N_ROWS)):
                return recall.can_stop and not is_enough
            truth = table["truth"].to_numpy()
            person = people[turn % len(people)]
            rows = person.ask(10)
            if setting == "a team":
                # A relevant row takes its reader five turns, and the others none.
                late += [(turn + 5, person, row) for row in rows if truth[row] == "yes"]
                for _, reader, row in [entry for entry in late if entry[0] == turn]:
                    reader.tell(row, "yes")
                rows = rows[truth[rows] == "no"]
            if setting == "skips":
                is_hard = (truth[rows] == "yes") & (table["x"].to_numpy()[rows] < 0)
                person.skip(rows[is_hard])
                if is_hard.any() and recall.skipped + is_hard.sum() == N_HIDDEN:
                    return ann.picks(0).recall.can_stop
                rows = rows[~is_hard]
            if setting == "labels by hand":
                others = np.setdiff1d(np.flatnonzero(truth == "no"), [*ann.labels.index, *rows])
                rows = np.r_[rows, random.permutation(others)[:10]]
            person.tell(rows, truth[rows])
    raise AssertionError("The search did not end.")


def false_stops():
    print(f"{N_ROWS} rows, with {N_EASY} easy and {N_HIDDEN} hidden relevant ones: false stops in {RUNS} runs")
    for setting in ("the last ranked last", "rows added", "labels by hand", "a team", "skips"):
        check(setting, in_parallel(is_stop_false, [(setting, seed) for seed in range(RUNS)]).mean(), most=0.05)


def cases(random, n_rows, shift, prefix):
    X = random.normal(shift, 1, (n_rows, 2)).round(5)
    truth = np.where(random.random(n_rows) < expit(2 * X[:, 0] - X[:, 1] - 1), "yes", "no")
    return pd.DataFrame(
        {"a": X[:, 0], "b": X[:, 1], "name": [f"{prefix}{row}" for row in range(n_rows)], "truth": truth}
    )


def do_intervals_hold(job):
    """Say whether the share of one class, and the model's error, are inside their intervals."""
    setting, seed = job
    random = np.random.default_rng(seed)
    table = cases(random, 1000, 0.0, "p")
    with scratch_table() as path:
        table.drop(columns="truth").assign(y="").to_csv(path, index=False)
        campaign = rankone.Campaign(path, "y", C=1, drop=["name"], random_state=seed)
        rows = campaign.ask_random(120)
        # People skip the rows that go against appearances, which are the model's errors.
        is_odd = (table["truth"][rows] == "yes") != (2 * table["a"][rows] - table["b"][rows] > 1)
        is_skipped = (setting == "skips") & is_odd.to_numpy() & (table["truth"][rows] == "yes").to_numpy()
        campaign.skip(rows[is_skipped])
        campaign.tell(rows[~is_skipped], table["truth"][rows[~is_skipped]])
        if setting != "skips":
            added = cases(random, 500, 1.5, "q")
            kept = pd.read_csv(path)[500 if setting == "a rolling export" else 0 :]
            pd.concat([added.drop(columns="truth"), kept]).to_csv(path, index=False)
            table = pd.concat([table, added], ignore_index=True)
        if setting in ("rows added, and sampled", "a rolling export"):
            campaign.ask_random(0)
            rows = campaign.ask(campaign.status().sample_left)
            campaign.tell(rows, table["truth"][rows])
        status = campaign.status()
        spoken_for = table.loc[campaign.table.index][: status.drawn_from]
        assert status.covers_table == (setting != "rows added")
        share = (spoken_for["truth"] == "yes").mean()
        error = (campaign.model.predict(spoken_for) != spoken_for["truth"]).mean()
    found = status.prevalence["yes"]
    return found.low <= share <= found.high, status.error.low <= error <= status.error.high


def untidy_samples():
    print(f"A random sample of 120 from 1,000 rows: the share of {RUNS} runs in which the interval holds")
    for setting in ("skips", "rows added", "rows added, and sampled", "a rolling export"):
        shares, errors = in_parallel(do_intervals_hold, [(setting, seed) for seed in range(RUNS)]).mean(axis=0)
        check(f"{setting}: a class's share", shares, least=0.92)
        check(f"{setting}: the model's error", errors, least=0.92)


JOBS = [false_stops, untidy_samples]
