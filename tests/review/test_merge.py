"""Exports are joined, and no paper is lost with its duplicates."""

import json
import shutil
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign, InputError, datasets, merge
from rankone._jobs.references.duplicates import candidate_pairs
from rankone._jobs.references.matching import Reference, Verdict, verdict

PAPER = {
    "title": "Statins and falls in men over eighty: a trial",
    "authors": "Müller, A.; Oak, B.",
    "year": "2019",
    "journal": "Journal of Clinical Ageing",
    "volume": "12",
    "pages": "101-109",
    "doi": "10.1000/abc",
    "pmid": "",
}
BARE = {"doi": "", "volume": "", "pages": ""}


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"doi": "https://doi.org/10.1000/ABC", "title": ""}, "one"),
        ({"title": "Statine und Stürze bei Hochbetagten"}, "one"),
        ({"doi": "", "title": "STATINS AND FALLS IN <i>MEN</i> OVER EIGHTY - A TRIAL. [German]"}, "one"),
        ({"doi": "", "authors": "Anna Muller and B. Oak", "journal": "J Clin Ageing", "year": "2020"}, "one"),
        (BARE, "one"),
        (BARE | {"title": "Statins and falls in men over eigthy: a trial"}, "one"),
        ({"doi": "10.1000/other"}, "doubt"),
        (BARE | {"title": "Statins and falls in women over eighty: a trial"}, "doubt"),
        ({"doi": "", "journal": "Abstracts of a meeting", "volume": "3", "pages": "S7"}, "doubt"),
        ({"doi": "10.1000/def", "title": "Statins and falls in men over eighty: a trial II", "pages": "110"}, "two"),
        (BARE | {"title": "Erratum: Statins and falls in men over eighty: a trial"}, "two"),
        (BARE | {"authors": "Yew, C."}, "two"),
        (BARE | {"year": "2011"}, "two"),
        ({"title": "Bees in the gardens of towns", "authors": "Yew, C.", "pages": "7"}, "two"),
    ],
)
def test_what_is_one_paper(changes, outcome):
    for pair in ([PAPER, PAPER | changes], [PAPER | changes, PAPER]):
        merged = merge(pd.DataFrame(pair))
        assert (merged.records, len(merged.doubtful)) == {"one": (1, 0), "doubt": (2, 1), "two": (2, 0)}[outcome]


def test_records_with_too_little_to_go_on_are_all_kept():
    thin = [{"title": "Editorial", "year": "2019"}] * 2 + [{"title": "", "abstract": text} for text in ("Bees", "Ants")]
    assert merge(pd.DataFrame(thin)).records == 4


def test_a_record_with_no_doi_does_not_join_two_dois():
    merged = merge(pd.DataFrame([PAPER, PAPER | {"doi": ""}, PAPER | {"doi": "10.1000/other"}]))
    assert merged.table["doi"].tolist() == ["10.1000/abc", "10.1000/other"] and len(merged.doubtful) == 1


def test_the_quick_search_finds_the_pairs_that_comparing_all_finds():
    random = np.random.default_rng(0)
    titles = datasets.make_papers(80, 8, random_state=0)[0]["title"]
    papers = [
        PAPER | BARE | {"title": title, "authors": f"Oak{chr(97 + k % 26)}x, B."} for k, title in enumerate(titles)
    ]
    cuts = random.integers(0, 30, 80)
    papers += [
        paper | {"title": paper["title"][:k] + paper["title"][k + 1 :]} for paper, k in zip(papers, cuts, strict=True)
    ]
    references = [Reference.of(**paper) for paper in papers]
    alike = {pair for pair in combinations(range(160), 2) if verdict(*(references[k] for k in pair)) > Verdict.DOUBTFUL}
    assert len(alike) > 40 and alike <= candidate_pairs(references)


def export(name, *papers):
    pd.DataFrame(papers).to_csv(name, index=False)
    return name


BEES = PAPER | {"title": "Bees in the gardens of towns", "authors": "Yew, C.", "doi": "10.1000/bee", "pages": "7"}
ANTS = PAPER | {"title": "=Ants under stones and logs", "authors": "Box, D.", "doi": "", "pages": "31"}


def test_a_review_is_made_and_updated(rankone, monkeypatch):
    monkeypatch.setattr("rankone._jobs.references.files.WRITTEN_AT_ONCE", 2)
    export("a.csv", PAPER | {"included": "yes", "pmid": "77"}, BEES)
    export("b.csv", PAPER | {"abstract": "They fell less."})
    made = json.loads(rankone("merge", "a.csv", "b.csv", "--out", "r.csv", "--json").stdout)
    assert (made["records"], made["duplicates"], made["sources"]) == (2, 1, {"a.csv": 2, "b.csv": 1})
    first = pd.read_csv("r.csv").iloc[0]
    assert first[["abstract", "pmid", "source", "included"]].tolist() == [
        "They fell less.",
        77,
        "a.csv; b.csv",
        "include",
    ]

    Campaign("r.csv", "included", find="include", annotator="Ann").tell(1, "exclude")
    pd.read_csv("r.csv", dtype=str).assign(remark=["mine", ""])[::-1].to_csv("r.csv", index=False)
    before = Path("r.csv").read_bytes()
    assert merge(["a.csv", "b.csv", "r.csv"], out="r.csv").added == 0 and Path("r.csv").read_bytes() == before
    export("a.csv", ANTS, BEES, PAPER | {"pmid": "77"})
    export("c.csv", BEES | {"abstract": "They buzz.", "included": "yes"})
    for n_added in (1, 0):
        updated = merge(["a.csv", "c.csv"], out="r.csv")
        assert (updated.added, updated.records, updated.duplicates) == (n_added, 3, 2)
    table = pd.read_csv("r.csv", dtype=str).fillna("")
    assert table[["id", "included", "remark"]].to_numpy().tolist() == [
        ["R2", "exclude", ""],
        ["R1", "include", "mine"],
        ["R3", "", ""],
    ]
    assert table["abstract"][0] == "They buzz." and not table["title"][2].startswith("=")
    again = Campaign("r.csv", "included", annotator="Ann")
    assert not again.conflicts() and again.undo().tolist() == [0]


def test_decisions_that_differ_are_not_carried_over():
    merged = merge([export("a.csv", PAPER | {"included": 1}), export("b.csv", PAPER | {"included": 0})])
    assert "included" not in merged.table and "different decisions" in str(merged.notes[-1])


def test_a_removal_is_undone_with_what_it_supplied(rankone):
    export("a.csv", PAPER | {"abstract": "First."}, PAPER | {"pmid": "5", "included": "no"})
    (removal,) = merge("a.csv", out="r.csv").removed
    assert (removal.entry, removal.id, removal.reason) == (2, "R1", "same DOI")
    assert "R2" in rankone("merge", "--out", "r.csv", "--restore", 2).stderr
    table = pd.read_csv("r.csv", dtype=str).fillna("")
    assert table[["abstract", "pmid", "included"]].to_numpy().tolist() == [["First.", "", ""], ["", "5", "exclude"]]
    assert merge("a.csv", out="r.csv").records == 2
    assert "not one that was removed" in rankone("merge", "--out", "r.csv", "--restore", 2, status=2).stderr


def test_a_doubtful_pair_goes_to_review_and_either_decision_can_be_changed(rankone):
    merge(export("a.csv", PAPER, BEES, PAPER | {"doi": "10.1000/other"}), out="r.csv")
    campaign = Campaign("r.csv", "included", find="include")
    campaign.tell(0, "include")
    assert "R3: " in rankone("review", "r.csv", "--target", "included").stdout
    for flag, n_unread in (("--same", 1), ("--different", 2)):
        rankone("merge", "--out", "r.csv", flag, "R3", "R1")
        recall = campaign.status().recall
        assert (recall.found, recall.unread, campaign.conflicts().possible_duplicates) == (1, n_unread, [])


def test_rows_that_were_deleted_or_added_by_hand():
    merge(export("a.csv", PAPER, BEES), out="r.csv")
    pd.concat([pd.read_csv("r.csv")[:1], pd.DataFrame([ANTS | {"title": "Ants under stones and logs"}])]).to_csv(
        "r.csv", index=False
    )
    merged = merge(["a.csv", export("b.csv", ANTS)], out="r.csv")
    assert merged.table["id"].tolist() == ["R1", "R3", "R4"] and "had left the table" in str(merged.notes[-1])
    assert merged.sources == {"a.csv": 2, "added by hand": 1, "b.csv": 1}


def test_nothing_of_the_users_is_replaced():
    export("a.csv", PAPER), export("mine.csv", BEES), export("numbers.csv", {"x": 1, "y": 2})
    merge("a.csv", out="r.xlsx")
    Path("~$open.csv").touch()
    merge("a.csv", out="open.csv")
    refused = [
        ("a.csv", "mine.csv", "force"),
        ("a.csv", "a.csv", "replace the input"),
        ("numbers.csv", "n.csv", "titles"),
    ]
    for source, out, words in [
        *refused,
        ("mine.csv", "r.xlsx", "cannot safely"),
        ("mine.csv", "open.csv", "has it open"),
    ]:
        files = {path: path.read_bytes() for path in Path().iterdir()}
        with pytest.raises(InputError, match=words):
            merge(source, out=out)
        assert files == {path: path.read_bytes() for path in Path().iterdir()}


def test_a_stored_review_is_added_to():
    shutil.copytree(Path(__file__).parents[1] / "released/review-1", ".", dirs_exist_ok=True)
    merged = merge(export("new.csv", BEES, ANTS), out="review.csv")
    assert (merged.records, merged.duplicates, merged.added, len(merged.doubtful)) == (4, 2, 1, 1)


@pytest.mark.slow
def test_real_duplicates(public_data):
    table = pd.read_csv(public_data / "exports/duplicates_labelled.csv.gz", dtype=str)
    merged = merge(table.drop(columns="verdict"), out="r.csv")
    papers = pd.read_csv("r.csv.sources.csv")["id"][table["verdict"] == "unique"]
    assert abs(merged.records - 584) <= 10 and papers.duplicated().sum() <= 2


def test_no_decision_is_overruled_in_silence(rankone):
    export("a.csv", PAPER | {"included": "yes"}, PAPER | {"doi": "10.1000/other", "included": "no"})
    merge("a.csv", out="r.csv")
    assert "opposite decisions" in rankone("merge", "--out", "r.csv", "--same", "R1", "R2", status=2).stderr
    updated = merge(export("b.csv", PAPER | {"included": "no"}), out="r.csv")
    assert "keep their own: 'R1'" in str(updated.notes[-1]) and updated.table["included"][0] == "include"
    assert "all 2 records. We" in json.loads(rankone("prisma", "r.csv", "--json").stdout)["methods"]
