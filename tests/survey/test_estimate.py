"""`estimate`, from a table to its figures."""

import json
from pathlib import Path

import numpy as np
import pytest
import statsmodels.formula.api as smf

import rankone as library
from rankone import InputError, estimate

from samples import guessed

WHOLE = guessed()
IS_SPAM = WHOLE["truth"] == "spam"
TABLE = WHOLE.assign(truth=WHOLE["truth"].sample(300, random_state=1))


def holds(interval, truth):
    return interval.low <= truth <= interval.high


def width(interval):
    return interval.high - interval.low


def test_shares_groups_and_guesses():
    found = estimate(TABLE, "truth", guess=["llm", "coin"], by="site", all_random=True)
    assert (found.scope, found.sampled, found.rows) == ("table", 300, 1200)
    assert holds(found.overall["spam"], IS_SPAM.mean()) and holds(found.counts["spam"], IS_SPAM.sum())
    shares = IS_SPAM.groupby(WHOLE["site"]).mean()
    assert all(holds(found.groups[site]["spam"], share) for site, share in shares.items())
    assert all(holds(d, shares[d.first] - shares[d.second]) for d in found.differences if d.label == "spam")
    says_spam, llm = WHOLE["llm"] == "spam", found.guesses["llm"]
    assert holds(llm["accuracy"], (says_spam == IS_SPAM).mean())
    assert holds(llm["precision"]["spam"], IS_SPAM[says_spam].mean())
    assert holds(llm["recall"]["spam"], says_spam[IS_SPAM].mean())
    assert holds(llm["bias"]["spam"], says_spam.mean() - IS_SPAM.mean()) and llm["bias"]["spam"].low > 0
    assert (found.best_guess, found.tied_guesses) == ("llm", [])
    plain = estimate(TABLE[["id", "truth"]], "truth", all_random=True)
    assert plain.effective_labels == pytest.approx(300, abs=10) and found.effective_labels > 550
    assert width(found.overall["spam"]) < 0.65 * width(plain.overall["spam"])


def test_a_table_that_is_all_labelled_is_known_and_its_population_is_not():
    assert width(estimate(WHOLE, "truth").overall["spam"]) == 0
    share = IS_SPAM.mean()
    found = estimate(WHOLE, "truth", population=True, width=0.01)
    assert width(found.overall["spam"]) == pytest.approx(3.92 * np.sqrt(share * (1 - share) / 1200), rel=0.01)
    assert found.labels_needed is None and "population behind" in repr(found)


def test_labels_that_were_not_drawn_at_random_are_refused():
    with pytest.raises(InputError, match="all_random"):
        estimate(TABLE, "truth")
    campaign = library.Campaign(WHOLE.drop(columns="truth"), "truth")
    campaign.tell(rows := campaign.ask(10), WHOLE["truth"][rows])
    with pytest.raises(InputError, match="not draw the labelled rows at random"):
        campaign.estimate()
    rows = campaign.ask_random(30)
    with pytest.raises(InputError, match="30 rows still to label"):
        campaign.estimate()
    campaign.tell(rows, WHOLE["truth"][rows])
    assert campaign.estimate().overall == campaign.status().prevalence
    by_marks = estimate(campaign.table, "truth").overall["spam"]
    assert vars(by_marks) == pytest.approx(vars(campaign.estimate().overall["spam"]))


def test_a_false_voucher_is_noticed():
    top = WHOLE.assign(truth=WHOLE["truth"][WHOLE["p_spam"].rank() > 900])
    assert "more than chance allows" in str(estimate(top, "truth", all_random=True).notes[0])


@pytest.mark.parametrize("filler", [None, "ok"])
def test_a_column_that_came_of_the_labelling_biases_nothing(filler):
    remarks = TABLE["truth"].map({"spam": "junk", "ham": filler})
    found = estimate(TABLE.assign(remark=remarks), "truth", all_random=True)
    assert found.overall == estimate(TABLE, "truth", all_random=True).overall and "'remark'" in repr(found)


def test_months_gaps_and_groups_with_too_few_labels():
    days = np.where(np.arange(1200) % 2, "31/01/2024", "13/03/2024").astype(object)
    days[TABLE.index[TABLE["truth"].isna()][:5]] = None
    found = estimate(TABLE.assign(day=days), "truth", by="day", all_random=True)
    assert list(found.groups) == ["2024-01", "2024-03", "(missing)"]
    assert found.to_dict()["groups"]["(missing)"]["spam"] == {"estimate": None, "low": 0, "high": 1}
    assert "under 10 random labels" in repr(found) and found.group_sizes["(missing)"].is_thin


def test_amounts():
    whole = WHOLE.assign(rater=(WHOLE["clicks"] + 1 + WHOLE["length"] / 2).astype(object))
    table = whole.assign(clicks=whole["clicks"].sample(200, random_state=0)).drop(columns="truth")
    table.loc[:4, "rater"] = "I cannot say"
    found = estimate(table, "clicks", guess="rater", by="site", all_random=True)
    misses = (whole["rater"] - whole["clicks"])[5:].astype(float)
    assert holds(found.overall["mean"], whole["clicks"].mean()) and width(found.overall["mean"]) < 0.05
    assert found.guesses["rater"]["bias"].estimate == pytest.approx(misses.mean(), abs=0.02)
    assert found.guesses["rater"]["rmse"].estimate == pytest.approx(np.sqrt(np.mean(misses**2)), abs=0.02)
    assert "no guess in 5 rows" in repr(found)


@pytest.mark.parametrize(
    ("target", "question", "formula"),
    [
        ("truth", {"predictors": "length,site"}, "spam ~ length + site"),
        ("clicks", {"predictors": ["length", "site"]}, "clicks ~ length + site"),
        ("truth", {"outcome": "clicks", "predictors": ["length"]}, "clicks ~ spam + length"),
        ("clicks", {"outcome": "truth"}, "spam ~ clicks"),
    ],
)
@pytest.mark.parametrize("group", [None, "author"])
def test_regressions(target, question, formula, group):
    whole = WHOLE.assign(author=np.argsort(np.argsort(WHOLE["length"])) // 20)
    model = (smf.logit if formula.startswith("spam") else smf.ols)(formula, whole.assign(spam=1 * IS_SPAM))
    errors = {"cov_type": "cluster", "cov_kwds": {"groups": whole["author"]}} if group else {"cov_type": "HC1"}
    peer = model.fit(**errors, **({"disp": 0} if formula.startswith("spam") else {}))
    terms = estimate(whole, target, group=group, **question).terms
    names = [{"truth": "spam", "site": f"site[T.{term.level}]"}.get(term.column, term.column) for term in terms]
    assert [term.value for term in terms] == pytest.approx(peer.params[names].tolist())
    assert [term.std_error for term in terms] == pytest.approx(peer.bse[names].tolist(), rel=0.01)

    sampled = whole.assign(**{target: whole[target].sample(300, random_state=2)})
    found = estimate(sampled, target, group=group, all_random=True, **question).terms
    assert all(holds(term, exact.value) for term, exact in zip(found, terms, strict=True))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"predictors": ["length", "twice"]}, "follows from the others"),
        ({"predictors": ["id"]}, "too many"),
        ({"predictors": ["truth"]}, "is what is explained"),
        ({"predictors": ["one"]}, "the same in every row"),
        ({"predictors": ["length"], "group": "site"}, "at least 15"),
        ({"by": "id"}, "at most 200"),
        ({"by": "truth"}, "not the labels"),
        ({"guess": "truth"}, "another use"),
        ({"guess": "p_spam=eggs"}, "no row has"),
        ({"width": -1}, "from end to end"),
    ],
)
def test_a_question_that_cannot_be_answered(options, words):
    with pytest.raises(InputError, match=words):
        estimate(TABLE.assign(twice=2 * TABLE["length"], one=1), "truth", all_random=True, **options)


def test_the_command_and_its_report(rankone):
    TABLE.assign(site=TABLE["site"].replace("shop", "<b>shop")).to_csv("t.csv", index=False)
    before = Path("t.csv").read_bytes()
    flags = ("estimate", "t.csv", "--target", "truth", "--guess", "llm", "--by", "site", "--predictors", "length")
    assert "--all-random" in rankone(*flags, status=2).output
    found = json.loads(rankone(*flags, "--all-random", "--json", "--report", "r.html").stdout)
    assert found == estimate("t.csv", "truth", guess="llm", by="site", predictors="length", all_random=True).to_dict()
    page = Path("r.html").read_text()
    assert page.count("<img") == 5 and "<b>shop" not in page and "For a methods section" in page
    assert Path("t.csv").read_bytes() == before and sorted(path.name for path in Path().iterdir()) == [
        "r.html",
        "t.csv",
    ]
