"""Text as a kind of column, from the file to the screen."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import rankone as library
from rankone import TableEncoder

from samples import messages

TABLE = messages()
NAMES = [
    f"{last}, Mr. {first} James"
    for last in ("Braund", "Allen", "Moran", "Rice")
    for first in ["Al", "Bo", "Cy", "Di", "Ed"]
]


@pytest.mark.parametrize(
    ("cells", "kind"),
    [
        (TABLE["message"], "text"),
        (
            [f"{a} is too {b}" for a in ["price", "screen", "menu", "cable"] for b in ["big", "small", "odd", "old"]],
            "text",
        ),
        (
            [
                f"我的{a}在{b}不见了怎么办"
                for a in ("卡", "手机", "钱包", "钥匙")
                for b in ("家", "车站", "公司", "学校")
            ],
            "text",
        ),
        (
            [f"I {own} with every word of this statement" for own in ("agree", "disagree", "strongly agree")] * 9,
            "category",
        ),
        (NAMES, None),
        ([f"AB-{number}x" for number in range(30)], None),
    ],
)
def test_what_is_taken_as_text(cells, kind):
    encoder = TableEncoder().fit(pd.DataFrame({"x": np.arange(len(cells)) % 3, "own": cells}))
    assert {column.name: column.kind for column in encoder.columns_}.get("own") == kind


def test_the_bags_are_scikit_learns_tf_idf():
    X = (encoder := TableEncoder()).fit_transform(TABLE[["message"]])
    texts = TABLE["message"].str.rstrip(".")
    peers = [{"ngram_range": (1, 2)}, {"analyzer": "char_wb", "ngram_range": (2, 4)}]
    slow = sparse.hstack([TfidfVectorizer(sublinear_tf=True, **own).fit_transform(texts) for own in peers])
    assert sparse.issparse(X) and len(encoder.get_feature_names_out()) == X.shape[1]
    np.testing.assert_allclose(X.toarray(), slow.toarray() / 2**0.5, atol=1e-6)
    np.testing.assert_allclose(encoder.transform(TABLE[::-1]).toarray(), X.toarray()[::-1], atol=1e-6)


@pytest.mark.parametrize("topics", [("银行卡", "手机"), ("บัตรเครดิต", "โทรศัพท์"), ("किताब", "मोबाइल")])
def test_other_scripts_with_no_spaces(topics):
    random, letters = np.random.default_rng(0), list("".join(topics))
    labels = np.resize(topics, 60)
    texts = ["".join([*random.choice(letters, 2), own, *random.choice(letters, 2)]) for own in labels]
    assert library.fit(pd.DataFrame({"t": texts, "y": labels}), "y", text="t").loo.error_rate < 0.05


@pytest.mark.slow
def test_fit_audit_report_and_predict(rankone):
    table = TABLE.assign(size=np.arange(90) % 7)
    table.loc[0, ["message", "topic"]] = table.loc[0, "message"] + " <b>", "loan"
    table.to_csv("t.csv", index=False)
    record = json.loads(
        rankone("fit", "t.csv", "--target", "topic", "--out", "m", "--report", "r.html", "--json").stdout
    )
    assert [own["words"][0] for own in record["words"]] == record["classes"] == ["card", "loan", "phone"]
    assert {own["column"] for own in record["coefficients"]} == {"size"} and record["loo"]["error_rate"] < 0.03
    assert "Strongest words" in Path("r.html").read_text()
    suspect = json.loads(rankone("audit", "t.csv", "--target", "topic", "--json").stdout)["rows"][0]
    assert suspect["row"] == 2 and "Words against the label: 'card" in suspect["reason"]
    new = messages(9, seed=1).assign(size=1)
    assert library.load("m").predict(new).tolist() == new["topic"].tolist()
    new.drop(columns="message").to_csv("new.csv", index=False)
    said = rankone("predict", "m", "new.csv")
    assert "lacks the text column 'message'" in said.stderr and said.stdout.startswith("topic,size,prediction")
    assert "message" in rankone("inspect", "m").stdout


def test_numbers_beside_text_still_count():
    table = messages(120, ("card", "phone")).assign(size=np.random.default_rng(0).normal(size=120))
    result = library.fit(table.assign(y=3 * table["size"] + 4 * (table.pop("topic") == "card")), "y")
    assert result.loo.r2 > 0.9 and result.coefficients[0].value == pytest.approx(3, abs=0.3)
    assert [(own.label, own.words[0]) for own in result.words] == [("lower", "phone"), ("higher", "card")]


@pytest.mark.parametrize(
    "options", [{"model": "logistic"}, {"kernel": "linear", "C": 9}, {"model": "kernel", "gamma": 1}, {"model": "auto"}]
)
def test_other_families_take_text(options):
    table = messages(30, ("card", "phone"))
    result = library.fit(table, "topic", **options)
    assert result.loo.error_rate < 0.1 and result.audit(2).rows
    assert len(library.Campaign(table.assign(topic=table["topic"][:9]), "topic", **options).ask(3)) == 3


def test_a_family_that_cannot_take_text_says_so():
    table = TABLE.assign(size=np.arange(90) % 7)
    result = library.fit(table, "topic", model="lda")
    assert result.columns == ["size"] and "Text is left out" in str(result.notes[0])
    with pytest.raises(library.InputError, match="needs its text"):
        library.fit(TABLE, "topic", model="lda")
    ranking = library.compare(table, "topic", only="l2-svm,lda")
    assert ranking.best == "L2-SVM" and "Text is left out" in str(ranking.models[1].notes[0])


@pytest.mark.parametrize("model", [library.AutoClassifier(), library.L2SVC(), library.LogisticRegression()], ids=str)
def test_a_pipeline_of_text_is_saved(model, tmp_path):
    library.save(
        pipeline := make_pipeline(TableEncoder(), model).fit(TABLE[["message"]], TABLE["topic"]), tmp_path / "m"
    )
    new = messages(9, seed=1)
    np.testing.assert_array_equal(library.load(tmp_path / "m").predict_proba(new), pipeline.predict_proba(new))
    assert pipeline.score(new, new["topic"]) == 1


def test_read_table_keeps_text_as_it_is(tmp_path):
    table = TABLE.assign(message=[*TABLE["message"][:88], "Two  Lines\nof it.", TABLE["message"][0].upper()])
    table.to_csv(tmp_path / "t.csv", index=False)
    assert library.read_table(tmp_path / "t.csv")["message"].tolist() == table["message"].tolist()
