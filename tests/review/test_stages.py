"""A review is screened in two stages, and its flow adds up."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pandas as pd
import pytest
import rispy
from hypothesis import given, settings
from hypothesis import strategies as st

from rankone import Campaign, InputError, datasets, merge
from rankone._jobs.prisma import prisma

PAPERS = datasets.make_papers(12, 4, random_state=0)[0].assign(
    doi=[f"10.1000/{k}" for k in range(12)], year=range(2000, 2024, 2)
)


def review():
    PAPERS[:9].to_csv("a.csv", index=False), PAPERS[6:].to_csv("b <&>.csv", index=False)
    merge(["a.csv", "b <&>.csv"], out="r.csv", force=True)


def flow():
    return prisma(Path("r.csv"), None, svg=None, out=None, force=False)


def test_both_stages_at_the_terminal(rankone):
    review()
    assert "first stage" in rankone("screen", "r.csv", "--full-text", status=2).stderr
    typed = "yes\nmaybe\ninclude\ninclude\nanimals\nexclud\nexclude\n" + "no\n" * 6
    said = rankone("screen", "r.csv", "--reasons", "animals,no <control>", input=typed).stdout
    assert "Did you mean 'exclude'?" in said and "Found 4 records for the full-text stage" in said
    counts = {"include": 3, "maybe": 1, "exclude: animals": 1, "exclude": 7}
    assert pd.read_csv("r.csv")["included"].value_counts().to_dict() == counts
    assert "include" not in rankone("screen", "r.csv", "--full-text", input="q\n").stdout.partition("full_text (")[0]
    said = rankone(
        "screen", "r.csv", "--full-text", input="exclude\nno <control>\nnot retrieved\ninclude\ninclude\n"
    ).stdout
    assert "excluded with a reason" in said and "No row is left" in said
    assert pd.read_csv("r.csv").dropna(subset="full_text")["included"].isin(["include", "maybe"]).all()

    counted = json.loads(rankone("prisma", "r.csv", "--svg", "f.svg", "--out", "in.ris", "--json").stdout)
    expected = {"identified": 15, "duplicates": 3, "screened": 12, "excluded": 8, "sought": 4, "not_retrieved": 1}
    expected |= {"assessed": 3, "reasons": {"no <control>": 1}, "included": 2}
    assert {name: counted[name] for name in expected} == expected
    assert "all 12 records" in counted["methods"] and "confidence" not in counted["methods"]
    text = " ".join(ElementTree.parse("f.svg").getroot().itertext()).split()
    assert "b <&>.csv (n = 6)" in " ".join(text) and "no <control> (n = 1)" in " ".join(text)
    assert len({record["doi"] for record in rispy.load(Path("in.ris"))}) == 2
    rankone("prisma", "r.csv", "--svg", "f.svg")
    assert "--force" in rankone("prisma", "r.csv", "--out", "in.ris", status=2).stderr


def test_readers_must_agree_on_the_decision_and_for_a_full_text_on_the_reason(rankone):
    review()
    rankone("screen", "r.csv", "--double", 1, "--reasons", "a,b", input="q\n")
    ann, bo = (Campaign("r.csv", "included", annotator=name) for name in ("Ann", "Bo"))
    ann.tell([0, 1, 2, 3], ["include", "exclude: a", "maybe", "include"])
    bo.tell([0, 1, 2, 3], ["maybe", "exclude: b", "exclude", "include"])
    assert [conflict.position for conflict in ann.conflicts()] == [2]
    assert "read 4 records, and agreed on 3 (Cohen's kappa 0.50). We have yet to settle 1" in flow().methods
    rankone("screen", "r.csv", "--full-text", "--double", 1, "--annotator", "Ann", input="a\nq\n")
    rankone("screen", "r.csv", "--full-text", "--annotator", "Bo", input="b\nq\n")
    assert flow().full_texts.disagreements == 1
    ann.tell(0, "exclude", overrule=True)
    dropped = flow()
    assert dropped.full_texts.agreement is None and "full-text decisions in row 2" in str(dropped.notes[0])
    ann.tell(5, "include")
    assert "second reader for 1 record" in rankone("screen", "r.csv", "--full-text", status=2).stderr
    with pytest.raises(InputError, match="not one of the classes"):
        ann.tell(4, "exclude: c")


FIRST = ["include", "maybe", "exclude", "exclude: a", "1", "0", None]
SECOND = ["include", "exclude: a", "exclude", "not retrieved", "maybe", "odd", None]


@pytest.mark.slow
@settings(max_examples=15)
@given(
    st.lists(st.tuples(st.sampled_from(FIRST), st.sampled_from(SECOND)), min_size=12, max_size=12), st.integers(0, 3)
)
def test_the_counts_add_up_and_are_those_of_the_table(tmp_path_factory, labels, n_deleted):
    Path("r.csv.sources.csv").unlink(missing_ok=True)
    review()
    table = pd.read_csv("r.csv").join(pd.DataFrame(labels, columns=["included", "full_text"]))[n_deleted:]
    table.to_csv("r.csv", index=False)
    found = flow()
    passed = table[table["included"].isin(["include", "maybe", "1"])]
    assert (found.deleted, found.screened, found.sought) == (n_deleted, table["included"].count(), len(passed))
    assert found.included == (passed["full_text"] == "include").sum()
    assert found.identified - found.duplicates - found.deleted - found.unscreened == found.screened
    assert found.screened - found.excluded - found.not_retrieved - found.awaiting == found.assessed
    assert found.assessed - sum(found.reasons.values()) == found.included


def test_a_second_reader_works_blind_by_batch(rankone):
    datasets.make_papers(12, 4, random_state=0)[0].to_csv("r.csv", index=False)
    rankone(
        "screen", "r.csv", "--double", 1, "--annotator", "ann", "--reasons", "animals", input="include\n" * 4 + "q\n"
    )
    batch = ("next", "r.csv", "--target", "included", "-n", 4, "--out")
    assert "name the reader with --annotator" in rankone(*batch, "other.csv").stderr
    rankone(*batch, "bo.csv", "--annotator", "bo")
    sent = pd.read_csv("bo.csv")
    assert sent["included"].isna().all()
    assert set(sent["title"]) == set(pd.read_csv("r.csv").dropna(subset="included")["title"])
    sent.assign(included=["include", "maybe", "yes", "Exclude - animals"]).to_csv("bo.csv", index=False)
    taken = rankone("label", "r.csv", "--target", "included", "--from", "bo.csv", "--annotator", "bo", "--json")
    taken = json.loads(taken.stdout)
    assert (taken["seconded"], [conflict["label"] for conflict in taken["conflicts"]]) == (3, ["exclude: animals"])
