"""A count whose table is worked on in a spreadsheet meanwhile."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import Campaign, InputError, estimate

from samples import guessed

WHOLE = guessed()[["id", "length", "site", "llm", "truth"]]
TRUTH = WHOLE["truth"]
SHARE = (TRUTH == "spam").mean()


@pytest.fixture
def counted(rankone):
    WHOLE.drop(columns="truth").to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "truth", count=True, guess="llm", by="site", classes=["ham", "spam"])
    for _ in range(2):
        campaign.tell(rows := campaign.ask(100), TRUTH[rows])
    return pd.read_csv("t.csv")


def said(found):
    return " ".join(map(str, found.notes))


HELPERS = {
    "final": lambda table: table["truth"].fillna(table["llm"]),
    "is_spam": lambda table: 1 * (table["truth"] == "spam"),
    "agree": lambda table: table["truth"] == table["llm"],
    "llm_wrong": lambda table: 1 * (table["truth"].notna() & (table["truth"] != table["llm"])),
}


@pytest.mark.parametrize("name", HELPERS)
def test_a_column_that_is_made_from_the_labels_changes_nothing(name, counted):
    before = estimate("t.csv", "truth")
    counted.assign(**{name: HELPERS[name]}).to_csv("t.csv", index=False)
    after = estimate("t.csv", "truth")
    assert vars(after.overall["spam"]) == pytest.approx(vars(before.overall["spam"])) and repr(name) in said(after)


@pytest.mark.parametrize("name", ["final", "is_spam", "agree"])
def test_nor_does_it_with_no_journal(name):
    table = WHOLE.assign(truth=TRUTH.sample(200, random_state=0))
    before, after = (
        estimate(rows, "truth", guess="llm", all_random=True) for rows in (table, table.assign(**{name: HELPERS[name]}))
    )
    assert vars(after.overall["spam"]) == pytest.approx(vars(before.overall["spam"]))


def test_a_guess_that_is_corrected_is_neither_used_nor_judged(counted):
    wrong = counted.index[counted["truth"].notna() & (counted["truth"] != counted["llm"])][:8]
    counted.loc[wrong, "llm"] = counted["truth"][wrong]
    counted.to_csv("t.csv", index=False)
    found = estimate("t.csv", "truth")
    assert not found.guesses and "Put back what the model said" in said(found)
    assert found.overall["spam"].low < SHARE < found.overall["spam"].high


def test_a_guess_that_is_made_again_for_every_row_is_used(counted):
    counted.assign(llm=TRUTH, other=TRUTH).to_csv("t.csv", index=False)
    found = estimate("t.csv", "truth", guess=["llm", "other"])
    assert [quality["accuracy"].estimate > 0.97 for quality in found.guesses.values()] == [True, True]


def test_a_copy_without_its_journal_says_what_it_lacks(counted):
    Path("copy.csv").write_bytes(Path("t.csv").read_bytes())
    found = estimate("copy.csv", "truth")
    assert f"{200 - found.sampled} labels marked 'weighted'" in said(found)


@pytest.mark.parametrize("order", ["as drawn", "by id"])
def test_cancelling_a_sample_keeps_its_labels(order, rankone):
    WHOLE.drop(columns="truth").to_csv("t.csv", index=False)
    campaign = Campaign("t.csv", "truth", count=True)
    rows = campaign.ask(200)
    done = np.delete(rows, [14, 90]) if order == "as drawn" else np.sort(rows)[:160]
    campaign.tell(done, TRUTH[done])
    told = rankone("review", "t.csv", "--target", "truth", "--cancel-sample").stderr
    found = campaign.estimate()
    assert found.sampled > 0.6 * len(done) and f"Skipped {found.unknown} rows" in told
    assert found.sampled == len(done) or f"loses {len(done) - found.sampled} label" in told
    assert found.overall["spam"].low < SHARE < found.overall["spam"].high and not campaign.status().sample_left


def test_former_renamed_and_other_guesses_stay_hidden(counted, rankone):
    def shown(*flags):
        rankone("next", "t.csv", "--target", "truth", "-n", 2, "--out", "b.csv", "--force", *flags)
        return set(pd.read_csv("b.csv")) - {"row", "id", "truth", "rankone_state"}

    counted.assign(score=WHOLE["length"].rank(), why="so", **{"llm-mini": 1}).to_csv("t.csv", index=False)
    assert shown("--hide", "why") == {"length", "site", "score"}
    assert shown("--guess", "score") == {"length", "site"}
    pd.read_csv("t.csv").rename(columns={"llm": "GPT label", "score": "points"}).to_csv("t.csv", index=False)
    assert "no longer has 'score'" in said(estimate("t.csv", "truth")) and "GPT label" not in shown()


def test_chatter_is_read_and_gaps_do_not_hide_a_bias():
    forms = np.resize(["{}", "Label: {}", "The post is {}.", "{} (sure)", "It is not {}", ""], len(WHOLE))
    chatty = [form.format(guess) for form, guess in zip(forms, WHOLE["llm"], strict=True)]
    table = WHOLE.assign(llm=chatty, truth=TRUTH.sample(400, random_state=0))
    quality = estimate(table, "truth", guess="llm", all_random=True).guesses["llm"]
    has_guess = np.arange(len(WHOLE)) % 6 < 4
    bias = (WHOLE["llm"] == "spam")[has_guess].mean() - (TRUTH == "spam")[has_guess].mean()
    assert (
        quality["answered"] == pytest.approx(4 / 6)
        and quality["bias"]["spam"].low < bias < quality["bias"]["spam"].high
    )
    assert quality["bias"]["ham"].estimate == pytest.approx(-quality["bias"]["spam"].estimate)


def test_a_width_in_points_is_refused(counted):
    for job in (Campaign, estimate):
        with pytest.raises(InputError, match=r"give 0\.05"):
            job("t.csv", "truth", width=5)
    assert estimate("t.csv", "truth").width is None


def test_two_columns_of_groups_and_the_other_class():
    table = WHOLE.assign(truth=TRUTH.sample(400, random_state=0), long=np.where(WHOLE["length"] > 0, "long", "short"))
    asked = {"by": "site,long", "predictors": "length", "all_random": True}
    spam, ham = (estimate(table, "truth", positive=name, **asked) for name in ("spam", "ham"))
    sizes = table.groupby(["site", "long"]).size()
    assert {name: size.rows for name, size in spam.group_sizes.items()} == {" / ".join(k): n for k, n in sizes.items()}
    assert (ham.terms[0].label, ham.terms[0].value) == ("ham", pytest.approx(-spam.terms[0].value))


def test_a_second_reader_is_in_the_methods(rankone):
    WHOLE.drop(columns="truth").to_csv("t.csv", index=False)
    ann, bo = (Campaign("t.csv", "truth", count=True, double=0.5, annotator=name) for name in ("Ann", "Bo"))
    ann.tell(rows := ann.ask(60), TRUTH[rows])
    bo.tell(rows := bo.ask(10), WHOLE["llm"].map({"spam": "ham", "ham": "spam"})[rows])
    found = estimate("t.csv", "truth")
    assert "A second person labelled 10 rows" in found.methods and "People disagree on" in said(found)
