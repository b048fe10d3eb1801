"""A folder of Parquet files gives what the same rows give in one file."""

import io
import json
import os
import re
import socket
from itertools import pairwise
from pathlib import Path

import dask
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from distributed import default_client

from rankone import load
from rankone._distributed import cluster
from rankone._distributed.folder import folder, pieces, predictions, selection
from rankone._distributed.folder.medians import Bins
from rankone._features.summaries import Numbers

from samples import clinic

pytestmark = pytest.mark.slow

CUTS = [0, 7, 7, 300, 301, *range(400, 1300, 100), 1500]


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    """So that 1,500 rows are a large folder."""
    monkeypatch.setattr(folder, "SAMPLE_ROWS", 200)
    monkeypatch.setattr(pieces, "PIECE_CELLS", 3000)
    monkeypatch.setattr(selection, "PIECE_CELLS", 2500)
    monkeypatch.setattr(predictions, "PIECE_CELLS", 2500)


def save(table, cuts=CUTS):
    table.to_parquet("whole.parquet", index=False)
    Path("parts").mkdir()
    for place, (start, stop) in enumerate(pairwise(cuts)):
        table.iloc[start:stop].to_parquet(f"parts/part.{place}.parquet", row_group_size=150)
    Path("parts/_SUCCESS").touch()
    return table


def ward():
    table = clinic(1500)
    rng = np.random.default_rng(1)
    table.loc[rng.random(1500) < 0.1, ["income", "city"]] = None
    table.loc[rng.random(1500) < 0.2, "outcome"] = None
    table.loc[[700, 1200, 1400], "city"] = "Bern"
    table.loc[[20, 900], "outcome"] = " Sick"
    return table


def pool(n_labelled=40):
    table = ward()
    table.loc[~table.index.isin(np.linspace(0, 1499, n_labelled).astype(int)), "outcome"] = None
    return table


def both(rankone, command, *flags, extra=()):
    results = rankone(command, "whole.parquet", *flags, "--json"), rankone(command, "parts", *flags, *extra, "--json")
    return [json.loads(result.stdout) for result in results]


def assert_same(found, expected, rel=1e-6):
    if isinstance(expected, dict):
        for key, value in expected.items():
            assert_same(found[key], value, rel)
    elif isinstance(expected, list):
        for one, other in zip(found, expected, strict=True):
            assert_same(one, other, rel)
    else:
        assert found == (pytest.approx(expected, rel=rel, abs=1e-7) if isinstance(expected, float) else expected)


def assert_same_fit(found, expected):
    ours, exact = found.pop("loo"), expected.pop("loo")
    assert abs(ours["mean_loss"] - exact["mean_loss"]) <= ours["mean_loss_bound"] + exact["mean_loss_bound"] + 1e-12
    # No row of a folder has a refit of its own.
    assert found["plan"] == {"method": ours["method"], "ranks_in_pairs": False, "most_refits": 0}
    del expected["plan"]
    # A folder's terms have no intervals, and so hold the model's own weights, which are compared as coefficients.
    for record in (found, expected):
        record["terms"], record["terms_caveats"] = sorted(term["column"] for term in record["terms"]), None
    if shift := exact.pop("calibration_intercept", None):
        assert ours["calibration_intercept"] == pytest.approx(shift, abs=0.002)
    if ours["mean_loss_bound"] > 0.1:
        # One-step values are far off for a class of a few rows, which counts as much as any other in these means.
        del exact["auc"], exact["auc_interval"], exact["average_precision"]
    for own in ("method", "mean_loss_bound", "max_error_bound"):
        del exact[own]
    assert_same(ours, exact, rel=0.01 if found["model"] == "logistic" else 1e-9)
    if certificate := expected.pop("certificate"):
        assert_same(found["certificate"], {name: certificate[name] for name in ("status", "objective")})
    assert_same(found, expected, rel=1e-4)


@pytest.mark.parametrize(
    "flags",
    [
        "--target outcome --C 0.5",
        "--target outcome --C 0.05 --l1-ratio 0.5 --balanced",
        "--target city --C 1 --drop outcome --keep income",
        "--target outcome --model lda --shrinkage 0.1",
        "--target outcome --model naive-bayes --shrinkage 0.01 --balanced",
        "--target change --alpha 2 --degree 2 --drop city --categorical outcome",
    ],
)
def test_a_fit_is_that_of_one_file(rankone, monkeypatch, flags):
    monkeypatch.setattr(cluster, "KEPT_SHARE", 0 if "lda" in flags else 0.3)
    save(ward())
    expected, found = both(rankone, "fit", *flags.split())
    assert_same_fit(found, expected)


def test_fit_predict_and_next_on_a_running_scheduler(rankone, scheduler, monkeypatch):
    for module in (pieces, selection):
        monkeypatch.setattr(module, "PIECE_CELLS", 8000)
    table, remote = save(ward()), ("--scheduler", scheduler)
    expected, found = both(rankone, "fit", "--target", "outcome", "--C", 1, "--out", "m", extra=remote)
    assert_same_fit(found, expected)
    rankone("predict", "m", "parts", "--out", "predicted", *remote)
    predicted = pd.read_parquet("predicted")
    pd.testing.assert_frame_equal(predicted[table.columns], table)
    np.testing.assert_allclose(predicted["p_well"], load("m").predict_proba(table)[:, 1], rtol=1e-12)
    expected, found = both(rankone, "next", "--target", "verdict", "-n", 3, extra=remote)
    assert_same(found, expected)


def test_the_encoding_has_the_whole_folders_medians_and_rare_categories(rankone):
    save(ward())
    encoders = []
    for source in ("whole.parquet", "parts"):
        rankone("fit", source, "--target", "outcome", "--C", 1, "--out", "m")
        encoders.append(load("m")[0])
    assert encoders[1].levels_ == encoders[0].levels_
    assert "bern" in encoders[1].levels_["city"]
    np.testing.assert_array_equal(encoders[1].fill_, encoders[0].fill_)
    np.testing.assert_allclose(encoders[1].scale_, encoders[0].scale_, rtol=1e-12)


@pytest.mark.parametrize("seed", range(30))
def test_narrowing_finds_the_exact_median_from_any_window(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 400)
    values = [rng.normal(size=size), rng.integers(0, 3, size) * 1.0, np.exp(rng.normal(0, 20, size))][seed % 3]
    values = 1 + values * 2e-16 if seed % 5 == 0 else values
    window = tuple(np.sort(rng.normal(size=2)))
    for _ in range(100):
        one, other = (Bins.of(part, window, 16) for part in np.array_split(values, 2))
        if (window := (one + other).narrowed(Numbers.of(values)))[0] == window[1]:
            break
    assert window == (np.median(values),) * 2


def test_a_search_says_that_it_saw_a_sample_and_a_lone_class_is_named(rankone):
    table = ward()
    table.loc[1000, "outcome"] = "unsure"
    save(table)
    result = rankone("fit", "parts", "--target", "outcome")
    assert "by leave-one-out on a sample of 20" in result.stdout
    assert f"{table['outcome'].fillna('').ne('').sum():,} rows, 5 columns, 3 classes" in result.stdout
    assert "The loss leaves out row 1002" in result.stderr


def test_few_labelled_rows_get_everything_that_one_file_does(rankone):
    save(pool(120).assign(clinic=np.arange(1500) % 7))
    expected, found = both(rankone, "fit", "--target", "outcome", "--group", "clinic", extra=("--report", "r.html"))
    assert found["notes"].pop().endswith("labelled rows, the fit runs in this process.")
    assert_same(found, expected)
    assert "<h1" in Path("r.html").read_text()


def test_a_marked_random_sample_gives_the_pools_error(rankone):
    table = ward()
    marked = table["outcome"].isin(["sick", "well"]) & (table.index % 9 == 0)
    save(table.assign(rankone_state=np.where(marked, "random", None)))
    expected, found = both(rankone, "fit", "--target", "outcome", "--model", "lda", "--shrinkage", 0.1)
    assert expected["pool_error"]["n_rows"] == marked.sum()
    assert_same(found["pool_error"], expected["pool_error"])


@pytest.mark.parametrize("flags", ["", "--strategy margin --cost age --id id", "--strategy variance --model lda"])
def test_next_picks_what_it_picks_from_one_file(rankone, flags):
    table = pool()
    table["rankone_state"] = pd.Series({3: "skipped", 800: "random", 1001: "skipped"})
    save(table)
    expected, found = both(rankone, "next", "--target", "outcome", "-n", 5, *flags.split())
    assert_same(found, expected)
    assert [found["rows"][0][name] for name in ("row", "file", "row_in_file")] == [802, "part.9.parquet", 2]


def test_next_samples_many_labels_and_never_picks_a_labelled_row(rankone):
    table = save(ward())
    result = rankone("next", "parts", "--target", "outcome", "-n", 20, "--out", "picks.parquet")
    assert "The model that chooses is fitted to 20" in result.stderr
    assert "row in file" in result.stdout
    picks = pd.read_parquet("picks.parquet")
    assert picks["row"].nunique() == 20
    assert picks["outcome"].fillna("").eq("").all()
    assert picks["id"].tolist() == table["id"][picks["row"] - 2].tolist()
    for pick in picks.itertuples():
        assert pd.read_parquet(f"parts/{pick.file}")["id"].iloc[pick.row_in_file - 2] == pick.id


def test_next_with_nothing_left(rankone):
    save(clinic(1500).assign(outcome=["a", "b"] * 750))
    assert "No row is left" in rankone("next", "parts", "--target", "outcome", "--out", "none.csv").stdout


def test_predictions_are_those_of_one_file_in_every_form(rankone):
    table = ward()
    table.query("city != 'Bern'").to_parquet("training.parquet")
    save(table.rename(columns={"age": " AGE"}).assign(memo="=1+1"))
    rankone("fit", "training.parquet", "--target", "outcome", "--C", 1, "--out", "m")
    expected, found = (rankone("predict", "m", source, "--threshold", 0.3) for source in ("whole.parquet", "parts"))
    assert "never saw, in 3 rows: 'Bern'" in found.stderr
    assert found.stderr == expected.stderr
    pd.testing.assert_frame_equal(
        *(pd.read_csv(io.StringIO(result.stdout), dtype={"id": str}) for result in (found, expected))
    )
    for suffix, read in ((".parquet", pd.read_parquet), (".tsv", pd.read_table)):
        for source in ("whole.parquet", "parts"):
            rankone("predict", "m", source, "--out", f"from_{source[:5]}{suffix}")
        pd.testing.assert_frame_equal(read(f"from_parts{suffix}"), read(f"from_whole{suffix}"))


def test_hive_folders_mixed_types_and_vectors(rankone):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"site": np.repeat(["a b", "c"], 400), "count": rng.integers(0, 9, 800) * 1.0})
    table["vector"] = list(rng.normal(size=(800, 3)))
    table["y"] = np.where(table.index < 700, table["count"] + rng.normal(0, 3, 800) > 4, np.nan)
    table.loc[700:, "vector"] = None
    table.to_parquet("whole.parquet")
    for name, part in (
        ("site=a%20b/0", table[:400].astype({"count": "int8", "y": "int64"})),
        ("site=c/1.parquet", table[400:700][["y", "vector", "count", "site"]]),
        ("site=c/2.parquet", table[700:].drop(columns="y")),
    ):
        (path := Path("parts", name)).parent.mkdir(parents=True, exist_ok=True)
        part.drop(columns="site").to_parquet(path)
    Path("parts/README.txt").write_text("Exported nightly.")
    expected, found = both(
        rankone, "fit", "--target", "y", "--C", 1, "--out", "m", *(f"--keep=vector[{k}]" for k in range(3))
    )
    assert found["notes"].pop(0) == "Only Parquet files are read, and not 'README.txt'."
    assert sorted(found.pop("columns")) == sorted(expected.pop("columns"))
    assert_same_fit(found, expected)
    assert len(rankone("predict", "m", "parts").stdout.splitlines()) == 801


def test_every_file_is_read_by_the_same_conventions(rankone):
    table = ward()
    # Alone, the last files would read as thousandths, and with the month first or last.
    table["dose"] = [f"{k % 17},5" if k < 1200 else f"1.{k % 900 + 100}" for k in range(1500)]
    table["seen"] = [f"{k % (28 if k < 1200 else 12) + 1}/03/2024" for k in range(1500)]
    save(table)
    expected, found = both(rankone, "fit", "--target", "outcome", "--C", 1)
    assert_same_fit(found, expected)


def spoil(change):
    def rewrite(path):
        change(pd.read_parquet(path)).to_parquet(path)

    return rewrite


def scramble(path):
    content = bytearray(path.read_bytes())
    content[4:2000] = b"\xff" * 1996
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (
            lambda path: path.write_bytes(path.read_bytes()[:500]),
            "part.8.parquet is not a Parquet file, or it is damaged",
        ),
        (scramble, "part.8.parquet is not a Parquet file, or it is damaged"),
        (spoil(lambda part: part.drop(columns="age")), "part.8.parquet lacks the column 'age'"),
        (spoil(lambda part: part.assign(age="old")), "the columns of part.8.parquet do not match"),
        (
            spoil(lambda part: part.assign(change=part["change"].mask(part.index == 704, np.inf), outcome="well")),
            "part.8.parquet: row 6, column 'change': 'inf' is infinite",
        ),
    ],
)
def test_a_bad_file_is_named(rankone, scheduler, damage, message):
    save(ward())
    rankone("fit", "whole.parquet", "--target", "outcome", "--C", 1, "--out", "m")
    damage(Path("parts/part.8.parquet"))
    assert message in rankone("fit", "parts", "--target", "outcome", "--scheduler", scheduler, status=2).stderr
    assert message in rankone("next", "parts", "--target", "outcome", status=2).stderr
    for out in ("predicted", "predicted.parquet"):
        assert message in rankone("predict", "m", "parts", "--out", out, status=2).stderr
    assert sorted(path.name for path in Path().iterdir()) == ["m", "parts", "whole.parquet"]


def test_a_task_that_writes_during_the_clean_up_leaves_no_draft(rankone, monkeypatch):
    save(ward())
    rankone("fit", "whole.parquet", "--target", "outcome", "--C", 1, "--out", "m")
    spoil(lambda part: part.assign(change=part["change"].mask(part.index == 704, np.inf)))(Path("parts/part.8.parquet"))
    rmdir, late = os.rmdir, []

    def rmdir_after_a_late_write(path, **options):
        if not late and Path(path).name.startswith(".predicted"):
            late.append(Path(path, "late.parquet").touch())
        rmdir(path, **options)

    monkeypatch.setattr(os, "rmdir", rmdir_after_a_late_write)
    rankone("predict", "m", "parts", "--out", "predicted", status=2)
    assert late
    assert sorted(path.name for path in Path().iterdir()) == ["m", "parts", "whole.parquet"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit parts --target outcome --model svm", "--model svm needs all its rows in one process"),
        ("fit parts --target outcome --group city", "--group needs the labelled rows in one process"),
        ("fit parts --target outcome --report r.html", "--report needs the labelled rows in one process"),
        ("fit parts --target change --basis radial", "a radial basis is placed"),
        ("fit parts --target outcom", "Did you mean 'outcome'?"),
        ("fit parts", "name the column to predict with --target. The columns"),
        ("fit empty --target outcome", "holds no Parquet files"),
        ("fit parts --target outcome --out parts/model", "it would be read as part of the folder"),
        ("fit whole.parquet --target outcome --scheduler 127.0.0.1:1", "--scheduler is for a folder"),
        ("next parts --target outcome --random", "a folder is only read"),
        ("label parts --target outcome", "Only fit, predict and next read a folder"),
        ("audit parts --target outcome", "Only fit, predict and next read a folder"),
        ("predict m parts --out parts", "this folder is not empty"),
    ],
)
def test_what_a_folder_cannot_do_is_refused(rankone, command, message):
    save(ward())
    Path("empty").mkdir()
    assert message in rankone(*command.split(), status=2).stderr


def test_too_many_categories_are_left_out_or_refused(rankone, monkeypatch):
    monkeypatch.setattr(selection, "MOST_CATEGORIES", 300)
    save(ward().assign(street=[f"s{k % 400}" for k in range(1500)]))
    assert re.search("identifiers: .*'street'", rankone("fit", "parts", "--target", "outcome", "--C", 1).stderr)
    refused = rankone("fit", "parts", "--target", "outcome", "--keep", "street", status=2)
    assert "'street' has over 300 categories" in refused.stderr


def test_a_scheduler_that_is_absent_or_has_no_workers(rankone, lone_scheduler, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_SECONDS", 1)
    Path("parts").mkdir()
    pq.write_table(pa.table({"y": [1]}), "parts/0.parquet")
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for address, message in (
            (f"tcp://127.0.0.1:{closed.getsockname()[1]}", "No Dask scheduler answers at tcp://127.0.0.1"),
            ("nonsense://", "is not an address"),
            (lone_scheduler, "has no workers"),
        ):
            assert message in rankone("fit", "parts", "--target", "y", "--scheduler", address, status=2).stderr
            # A half-made client that stayed Dask's default would make later work wait for ever.
            with pytest.raises(ValueError, match="No clients"):
                default_client()
            assert dask.config.get("scheduler", None) is None


def test_without_dask_a_folder_names_the_extra(rankone, monkeypatch):
    monkeypatch.setattr(cluster, "find_spec", lambda name: None)
    assert '"dask[array,dataframe,distributed]>=' in rankone("fit", ".", "--target", "y", status=2).stderr


@pytest.mark.parametrize("n_labelled", [100, 900])
def test_a_column_that_only_labelled_rows_have_is_left_out(rankone, n_labelled):
    table = pool(n_labelled)
    table["grade"] = (table["outcome"].str.strip().str.lower() == "sick").astype(float).where(table["outcome"].notna())
    table["rare"] = table["grade"].where(table.index % 2 == 0)
    table.loc[table.index[table["outcome"].isna()][-1], "rare"] = 1.0
    save(table)
    for fit in both(rankone, "fit", "--target", "outcome", "--C", 1):
        assert "grade" not in fit["columns"] and "rare" in fit["columns"]
    assert "grade" in both(rankone, "fit", "--target", "outcome", "--C", 1, "--keep", "grade")[1]["columns"]


def test_copies_that_would_flatter_a_large_folder_are_refused(rankone):
    rng = np.random.default_rng(0)
    once = pd.DataFrame(rng.normal(size=(100, 20))).add_prefix("x").assign(y=rng.integers(0, 2, 100))
    save(pd.concat([once] * 15, ignore_index=True))
    assert "copies of each other" in rankone("fit", "parts", "--target", "y", "--C", 1, status=2).stderr
    assert (
        json.loads(rankone("fit", "parts", "--target", "y", "--C", 1, "--group", "", "--json").stdout)["rows"] == 1500
    )
