"""Vectors in a list column, or in a file beside the table."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rankone as library

RANDOM = np.random.default_rng(0)
CODES = np.arange(90) % 3
KINDS = np.array(["ant", "bee", "fly"])[CODES]
VECTORS = (RANDOM.normal(size=(90, 24)) + 1.2 * RANDOM.normal(size=(3, 24))[CODES]).astype(np.float32).round(3)
TABLE = pd.DataFrame({"v": list(VECTORS), "kind": KINDS})


def test_every_source_of_vectors_gives_one_model(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.assign(v=VECTORS.tolist()).to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    TABLE[["kind"]].to_csv(tmp_path / "t.csv", index=False)
    np.save(tmp_path / "v.npy", VECTORS)
    fits = [library.fit(source, "kind") for source in (TABLE, tmp_path / "t.parquet", tmp_path / "t.jsonl")]
    fits.append(library.fit(tmp_path / "t.csv", "kind", embed=tmp_path / "v.npy"))
    assert [fit.to_dict()["model"] for fit in fits] == ["vectors"] * 4
    assert [fit.loo.mean_loss for fit in fits] == pytest.approx([fits[0].loo.mean_loss] * 4, rel=1e-3)
    assert fits[0].loo.error_rate == 0 and fits[0].loo.mean_loss_bound < 1e-6


@pytest.mark.parametrize("telling", ["vectors", "plain"])
def test_the_block_that_tells_gets_the_weight(telling):
    random = np.random.default_rng(1)
    noise = pd.DataFrame({"v": list(random.normal(size=(90, 24))), "size": random.normal(size=90), "kind": KINDS})
    table = noise.assign(v=list(VECTORS)) if telling == "vectors" else noise.assign(size=0.3 * noise["size"] + CODES)
    fit = library.fit(table, "kind")
    assert fit.params["shares"][telling] >= 0.8 and fit.loo.error_rate < 0.2


def test_the_audit_the_sets_and_the_model_file(rankone):
    TABLE.assign(kind=["bee", *KINDS[1:]]).to_parquet("t.parquet")
    assert json.loads(rankone("audit", "t.parquet", "--target", "kind", "--json").stdout)["rows"][0]["row"] == 2
    rankone("fit", "t.parquet", "--target", "kind", "--out", "m.rankone")
    TABLE[["v"]].assign(v=list(VECTORS + 0.1)).to_parquet("new.parquet")
    rankone("predict", "m.rankone", "new.parquet", "--coverage", 0.9, "--out", "out.parquet")
    found = pd.read_parquet("out.parquet")
    assert np.mean([kind in names.split("|") for kind, names in zip(KINDS, found["possible"], strict=True)]) > 0.9
    chances = library.load("m.rankone").predict_proba(pd.read_parquet("new.parquet"))
    np.testing.assert_allclose(found[["p_ant", "p_bee", "p_fly"]], chances, atol=1e-5)


def test_a_row_keeps_its_vector_when_the_table_is_sorted(rankone):
    pd.DataFrame({"name": [f"n{k}" for k in range(90)], "kind": [*KINDS[:30], *[""] * 60]}).to_csv("t.csv", index=False)
    np.save("v.npy", VECTORS)
    rankone("next", "t.csv", "--target", "kind", "--embed", "v.npy", "--id", "name")
    pd.read_csv("t.csv").sample(frac=1, random_state=0)[:-5].to_csv("t.csv", index=False)
    campaign = library.Campaign("t.csv", "kind")
    names = pd.read_csv("t.csv")["name"]
    picks = campaign.picks(12).rows
    assert [pick.prediction for pick in picks] == [KINDS[int(names[pick.position][1:])] for pick in picks]
    assert campaign.fit().loo.error_rate < 0.1

    # A row and its vector are added at the ends of the two files.
    Path("t.csv").write_text(Path("t.csv").read_text() + "n91,\n")
    np.save("v.npy", np.vstack([VECTORS, VECTORS[1]]))
    rankone("fit", "t.csv", "--target", "kind", "--out", "m.rankone")
    for flags in ([], ["--embed", "v.npy"]):
        rankone("predict", "m.rankone", "t.csv", *flags, "--out", "out.csv")
        found = pd.read_csv("out.csv")
        assert found["prediction"].tolist() == [KINDS[int(name[1:]) % 3] for name in found["name"]]


def test_a_file_of_vectors_must_fit_the_table(rankone):
    TABLE[["kind"]].to_csv("t.csv", index=False)
    on_table = ("fit", "t.csv", "--target", "kind", "--embed", "v.npy")
    assert "no file" in rankone(*on_table, status=2).output
    for content, words in [(VECTORS[1:], "89 vectors"), (VECTORS[:, 0], "a row of numbers"), (KINDS, "not a NumPy")]:
        np.save("v.npy", content)
        assert words in rankone(*on_table, status=2).output
    np.save("v.npy", VECTORS)
    rankone(*on_table, "--out", "m.rankone")
    assert "Name their .npy file" in rankone("predict", "m.rankone", "t.csv", status=2).output
    rankone("predict", "m.rankone", "t.csv", "--embed", "v.npy", "--out", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == KINDS.tolist()
    np.save("w.npy", VECTORS[:, 1:])
    assert "have 23 entries" in rankone("predict", "m.rankone", "t.csv", "--embed", "w.npy", status=2).output
    assert Path("t.csv").read_text().split() == ["kind", *KINDS]


def test_the_first_picks_are_of_every_class_and_a_row_with_no_vector_comes_last():
    table = TABLE[["v"]].assign(v=[None, *VECTORS[1:]])
    campaign = library.Campaign(table, "kind")
    assert set(KINDS[campaign.ask(3)]) == {"ant", "bee", "fly"}
    assert campaign.ask(87)[-1] == 0


def test_a_search_reads_the_class_first():
    campaign = library.Campaign(TABLE[["v"]], "kind", find="bee")
    campaign.tell([0, 1], KINDS[:2])
    for _ in range(5):
        campaign.tell(rows := campaign.ask(5), KINDS[rows])
    assert (campaign.labels == "bee").sum() == 26


def test_amounts_are_learned_and_the_best_is_sought():
    amounts = VECTORS[:, :6].sum(axis=1).astype(float)
    assert library.fit(TABLE.assign(kind=amounts), "kind").loo.r2 > 0.9
    campaign = library.Campaign(TABLE[["v"]], "score", maximize=True)
    for _ in range(6):
        campaign.tell(rows := campaign.ask(5), amounts[rows])
    assert campaign.labels.max() == amounts.max()


def test_many_classes_of_one_row_each_raise_no_warning():
    campaign = library.Campaign(TABLE[["v"]], "kind")
    campaign.tell(np.arange(30), [f"kind {k % 25}" for k in range(30)])
    assert len(campaign.ask(2)) == 2
