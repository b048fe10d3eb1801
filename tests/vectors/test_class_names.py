"""Class names and descriptions, as a model before the first label."""

import json

import numpy as np
import pandas as pd
import pytest

import rankone as library
from rankone._evaluation.study.class_names import _in_words

from samples import messages

TABLE = messages(150)
TRUTH = TABLE["topic"].to_numpy()
TEXTS = TABLE[["message"]]
NAMES = ["card", "loan", "phone"]


@pytest.mark.parametrize(
    ("name", "words"),
    [
        ("card_arrival", "card arrival"),
        ("LostCard", "Lost Card"),
        ("B2", ""),
        ("class 3", ""),
        ("yes", ""),
        ("猫", "猫"),
    ],
)
def test_a_name_is_spelled_out_and_a_code_says_nothing(name, words):
    assert _in_words(name, "") == words


def test_names_are_a_model_before_any_label():
    assert library.Campaign(TEXTS, "topic").model is None
    campaign = library.Campaign(TEXTS, "topic", classes=NAMES)
    assert campaign.model.score(TEXTS, TRUTH) == 1
    picks = campaign.picks(6).rows
    assert [pick.prediction for pick in picks] == [TRUTH[pick.position] for pick in picks]
    campaign.tell([0], TRUTH[:1])
    assert campaign.model.classes_.tolist() == NAMES and campaign.model.score(TEXTS, TRUTH) == 1


def test_descriptions_stand_in_for_codes():
    codes = {"A": "card", "B": "loan", "C": "phone"}
    assert library.Campaign(TEXTS, "topic", classes=list(codes)).model is None
    predicted = library.Campaign(TEXTS, "topic", classes=codes).model.predict(TEXTS)
    assert [codes[code] for code in predicted] == TRUTH.tolist()


def test_names_that_mislead_fade():
    others = pd.Series(TRUTH).map(dict(zip(NAMES, np.roll(NAMES, 1), strict=True))).to_numpy()
    trusts = []
    for labels in (TRUTH, others):
        campaign = library.Campaign(TEXTS, "topic", classes=NAMES)
        campaign.tell(np.arange(30), labels[:30])
        trusts.append(campaign.fit().params["trust"])
        assert campaign.model.score(TEXTS, labels) > 0.95
    assert trusts[0] > 1 and trusts[1] == 0


def test_a_rare_class_is_not_swollen_to_an_even_share():
    table = messages(300, ("loan", *["card"] * 24, *["phone"] * 5))
    model = library.Campaign(table[["message"]], "topic", classes=NAMES).model
    assert model.score(table, table["topic"]) > 0.95


def test_the_command_predicts_from_names_alone(rankone):
    TEXTS.to_csv("t.csv", index=False)
    on_table = ("fit", "t.csv", "--target", "topic", "--classes")
    assert "Nothing shows yet" in rankone(*on_table, "card,loan,phone", "--out", "m.rankone").output
    assert json.loads(rankone(*on_table, "card,loan,phone", "--json").stdout)["rows"] == 0
    rankone("predict", "m.rankone", "t.csv", "--out", "out.csv")
    assert pd.read_csv("out.csv")["prediction"].tolist() == TRUTH.tolist()
    rankone("predict", "m.rankone", "t.csv", "--coverage", 0.9, status=2)
    rankone(*on_table, "A,B", status=2)


def test_an_embedding_is_advised_only_where_it_clearly_helps(rankone):
    topics = [f"{letter}ox" for letter in "abcdefgh"]
    for n_classes in (3, 8):
        table = messages(96, topics[:n_classes])
        table.assign(message="Is it my " + table["message"]).to_csv("t.csv", index=False)
        assert ("--embed" in rankone("next", "t.csv", "--target", "topic").output) == (n_classes == 8)


def test_the_best_text_is_sought():
    scores = np.where(TRUTH == "loan", 9.0, 1.0) + np.arange(150) / 1000
    campaign = library.Campaign(TEXTS, "score", maximize=True)
    campaign.tell(np.arange(12), scores[:12])
    assert set(TRUTH[campaign.ask(3)]) == {"loan"}
