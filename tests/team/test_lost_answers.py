"""Ways in which an answer could be lost, or land on another row."""

import json
import os
import shutil
import stat
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter

from rankone import Campaign, Note, read_table

from samples import messages
from teams import Person

ON_TABLE = ("t.csv", "--target", "y")
LOCK = Path("~$t.csv")
pytestmark = pytest.mark.filterwarnings("ignore:.*safe in its journal")


def measurements(n_rows=40, seed=0):
    random = np.random.default_rng(seed)
    return pd.DataFrame(
        {"id": range(1, n_rows + 1), "a": random.normal(7, 1, n_rows), "b": random.normal(7, 1, n_rows)}
    )


@pytest.fixture(autouse=True)
def table(rankone):
    measurements().assign(y="").to_csv("t.csv", index=False)


def edit(change, path="t.csv"):
    change(pd.read_csv(path)).to_csv(path, index=False)


def labels(key="id", target="y"):
    return pd.read_csv("t.csv").set_index(key)[target].dropna().to_dict()


def answer_behind_a_spreadsheet(rows, given, **options):
    LOCK.touch()
    Campaign("t.csv", "y", annotator="Ann", **options).tell(rows, given)
    LOCK.unlink()


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.round(1),
        lambda table: table.round(2).sort_values("b").assign(remark="seen"),
        lambda table: table.assign(b=table["b"] * 2.54)[::-1],
        lambda table: table.rename(columns={"a": "height"})[["y", "b", "height", "id"]].sort_values("height"),
        lambda table: pd.concat([measurements(50, 1)[40:], table.drop(index=[0, 1])]),
    ],
)
def test_waiting_answers_follow_their_rows_through_edits(change):
    answer_behind_a_spreadsheet([3, 9, 20, 39], list("pqpq"))
    edit(change)
    assert not Campaign("t.csv", "y").conflicts() and labels() == {4: "p", 10: "q", 21: "p", 40: "q"}


def test_a_corrected_word_keeps_its_answer():
    texts = messages(40)[["message"]].assign(y="")
    texts.to_csv("t.csv", index=False)
    answer_behind_a_spreadsheet([5], ["p"])
    texts.loc[5, "message"] = corrected = "Re: " + texts["message"][5]
    texts[::-1].to_csv("t.csv", index=False)
    assert not Campaign("t.csv", "y").conflicts() and labels("message") == {corrected: "p"}


def test_a_new_export_that_shares_only_the_ids_gets_no_answer(rankone):
    answer_behind_a_spreadsheet([0, 1], ["p", "q"], id="id")
    measurements(seed=1).assign(y="").to_csv("t.csv", index=False)
    assert "rows are not in the table now: 2 answers" in rankone("next", *ON_TABLE).stderr and labels() == {}
    listed = json.loads(rankone("review", *ON_TABLE, "--json").stdout)["rows"]
    assert [(row["kind"], row["row"], row["answers"][0]["label"]) for row in listed] == [
        ("row gone", 2, "p"),
        ("row gone", 3, "q"),
    ]
    assert "Gave up 2 answers" in rankone("review", *ON_TABLE, "--dismiss").stdout and labels() == {}


def test_an_answer_goes_to_its_likely_row_only_when_someone_says_so(rankone):
    replies = messages(80)["message"]
    pd.DataFrame({"prompt": replies[:40], "reply": replies[40:].to_numpy(), "y": ""}).to_csv("t.csv", index=False)
    answer_behind_a_spreadsheet([0, 1, 2], list("pqp"))
    edit(
        lambda table: table.assign(reply=[f"on reflection, {word} {row} is best" for row, word in enumerate("xy" * 20)])
    )
    assert [row["likely_row"] for row in Campaign("t.csv", "y").conflicts().to_dict()["rows"]] == [2, 3, 4]
    for flags, expected in (((), ""), (("--row", 3), "q"), (("--likely",), "pqp")):
        rankone("review", *ON_TABLE, "--restore", *flags)
        assert "".join(labels("prompt").values()) == expected


def test_an_older_copy_is_noticed_and_one_command_restores_it(rankone):
    older = Path("t.csv").read_bytes()
    campaign = Campaign("t.csv", "y")
    campaign.tell(campaign.ask_random(20), list("pq") * 10)
    newer = Path("t.csv").read_bytes()
    Path("t.csv").write_bytes(older)
    assert "20 answers" in rankone("status", *ON_TABLE).stdout
    assert "has lost 20 answers" in rankone("label", *ON_TABLE).stderr and "20 answers missing" in repr(campaign)
    assert "Put back 20 answers" in rankone("review", *ON_TABLE, "--restore").stdout
    assert Path("t.csv").read_bytes() == newer


def test_a_label_that_was_cleared_on_purpose_can_stay_cleared():
    campaign = Campaign("t.csv", "y")
    campaign.tell([0, 1, 2], list("pqp"))
    edit(lambda table: table.assign(y=table["y"].where(table["id"] == 2)))
    with pytest.warns(Note, match="has lost 2 answers"):
        campaign.tell(3, "q")
    assert (campaign.dismiss([0]), campaign.restore().tolist()) == (1, [2])
    assert labels() == {2: "q", 3: "p", 4: "q"} and not campaign.conflicts()


def test_a_renamed_table_gets_the_answers_that_waited():
    answer_behind_a_spreadsheet([0], ["p"])
    Path("t.csv").rename("final.csv")
    assert "takes over" in str(Campaign("final.csv", "y").notes) and pd.read_csv("final.csv")["y"][0] == "p"


@pytest.mark.parametrize("is_leased", [True, False])
def test_a_batch_goes_to_the_rows_that_it_showed(rankone, is_leased):
    table = messages(60)[["message"]].assign(source="web", lang="en", y="")
    table.to_csv("t.csv", index=False)
    rankone("next", *ON_TABLE, "--out", "batch.csv")
    batch = pd.read_csv("batch.csv").assign(y=list("pq") * 5)
    batch.to_csv("answers.csv", index=False)
    table[~table["message"].isin(batch["message"][:3])][::-1].to_csv("t.csv", index=False)
    if not is_leased:
        rankone("next", *ON_TABLE, "--out", "batch.csv", "--force")
    merged = json.loads(rankone("label", *ON_TABLE, "--from", "answers.csv", "--json").stdout)
    assert labels("message") == dict(batch[3:][["message", "y"]].to_numpy())
    assert (merged["taken"], len(merged["conflicts"] + merged["refused"])) == (7, 3)


def test_a_batch_replaces_no_label_and_reopens_no_decision(rankone):
    rankone("next", *ON_TABLE, "-n", 2, "--out", "batch.csv")
    edit(lambda batch: batch.assign(y="p"), "batch.csv")
    row = int(pd.read_csv("batch.csv")["row"][0])
    Campaign("t.csv", "y", annotator="Ann").tell(row - 2, "q")
    for _ in range(2):
        assert "1 conflict" in rankone("label", *ON_TABLE, "--from", "batch.csv", "--annotator", "Ann").stdout
        assert labels()[row - 1] == "q"
        assert "Nothing to review" in rankone("review", *ON_TABLE, "--row", row, "--label", "q").stdout
    rankone("label", *ON_TABLE, "--from", "batch.csv", "--annotator", "Ann")
    assert not Campaign("t.csv", "y").conflicts()


def test_one_of_several_identical_rows_keeps_its_answers_through_a_sort():
    pd.DataFrame({"x": [1, 2, 2, 2, 2, 3], "y": ""}).to_csv("t.csv", index=False)
    ann, bo = Person("Ann", target="y"), Person("Bo", target="y")
    ann.answer(3, "p")
    bo.answer(3, "q")
    edit(lambda table: table.sort_values("y"))
    bo.settle(3, "q")
    assert pd.read_csv("t.csv")["y"].fillna("").tolist() == ["q", "", "", "", "", ""]


def test_each_target_is_on_its_own():
    first, second = Campaign("t.csv", "y", annotator="Ann"), Campaign("t.csv", "z", annotator="Ann")
    first.tell(first.ask_random(12), list("pq") * 6)
    first.skip(skipped := first.ask(2))
    LOCK.touch()
    second.tell([0, 1, 2], list("uvu"))
    LOCK.unlink()
    first.undo()
    first.skip(skipped)
    second = Campaign("t.csv", "z", annotator="Ann", drop="id")
    assert labels(target="z") == {1: "u", 2: "v", 3: "u"} and len(labels()) == 12
    assert (second.status().skipped, second.status().sampled, len(second.ask(40))) == (0, 0, 37)
    assert "y" not in second.model.feature_names_in_
    assert "only some rows are labelled so far: 'y'" in str(second.notes)


@pytest.mark.parametrize(("reply", "n_left"), [("n", 30), ("y", 0)])
def test_undo_asks_before_it_takes_back_many(rankone, reply, n_left):
    Campaign("t.csv", "y", annotator="Ann").tell(range(30), list("pq") * 15)
    said = rankone("label", *ON_TABLE, "--annotator", "Ann", input=f"u\n{reply}\n").stdout
    assert "about 30 rows" in said and len(labels()) == n_left


def test_undo_leaves_what_another_person_confirmed():
    ann, bo = Person("Ann", target="y"), Person("Bo", target="y")
    ann.answer(0, "p")
    bo.answer(0, "q")
    bo.settle(0, "p")
    assert ann.undo().kept == [0] and labels() == {1: "p"}


def test_a_second_reader_stays_blind_after_a_skip_and_an_undo(rankone):
    Campaign("t.csv", "y", annotator="Ann", double=1, classes=["pear", "quince"]).tell(0, "pear")
    said = rankone("label", *ON_TABLE, "--annotator", "Bo", input="s\nu\nquince\n").stdout
    assert said.count("Row 2 (1 labelled, 39 left, second opinion)") == 2
    assert "pear" not in said.replace("('pear', 'quince')", "") and labels() == {1: "pear"}
    assert [row.kind for row in Campaign("t.csv", "y").conflicts()] == ["disagreement"]


def test_a_row_that_the_first_reader_keeps_or_skips_still_gets_its_second():
    ann = Person("Ann", target="y", double=1)
    ann.answer(0, "p")
    ann.settle(0, "p")
    ann.answer(1, None)
    assert Campaign("t.csv", "y", annotator="Bo").ask(2).tolist() == [0, 1]


def test_python_obeys_the_same_rules():
    ann, bo = (Campaign("t.csv", "y", annotator=name) for name in ("Ann", "Bo"))
    assert not set(ann.ask(15)) & set(bo.ask(15))
    ann.tell(0, "p")
    ann.tell(0, "q")
    for _ in range(2):
        with pytest.warns(Note, match="overrule"):
            bo.tell(0, "p")
    assert labels() == {1: "q"}
    bo.tell(0, "p", overrule=True)
    assert labels() == {1: "p"} and not bo.conflicts()
    assert Campaign("t.csv", "y", annotator="Bo").undo().tolist() == [0] and labels() == {1: "q"}


def test_a_campaign_keeps_its_positions_when_the_file_is_sorted():
    campaign = Campaign("t.csv", "y", C=1, drop="id")
    given = np.where(measurements()["a"] > 7, "p", "q")
    given[odd := int(measurements()["a"].idxmax())] = "q"
    campaign.tell(range(40), given)
    edit(lambda table: table.sort_values("b").drop(index=0))
    assert campaign.labels.to_dict() == dict(enumerate(given[1:], 1)) and campaign.table["id"].loc[7] == 8
    assert campaign.fit().audit(1).rows[0].position == odd


@pytest.mark.parametrize("command", ["status", "review", "fit", "audit", "inspect"])
def test_a_command_that_reads_changes_no_file(rankone, command):
    answer_behind_a_spreadsheet(range(12), list("pq") * 6)
    edit(lambda table: table.sort_values("a"))
    before = {path: path.read_bytes() for path in Path().iterdir()}
    said = rankone(command, *ON_TABLE).stdout
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
    assert command != "status" or "12 labelled (12 waiting" in said


@pytest.mark.skipif(os.name != "posix", reason="it sets a file's mode")
@pytest.mark.parametrize("mode", [0o600, 0o660])
def test_the_journal_is_as_private_and_as_shared_as_the_table(mode):
    Path("t.csv").chmod(mode)
    Campaign("t.csv", "y").tell(0, "p")
    assert stat.S_IMODE(Path("t.csv.rankone.sqlite").stat().st_mode) == mode


def test_an_answer_waits_while_the_table_cannot_be_read():
    campaign = Campaign("t.csv", "y")
    Path("t.csv").rename("away.tmp")
    campaign.tell(0, "p")
    Path("away.tmp").rename("t.csv")
    Campaign("t.csv", "y")
    assert labels() == {1: "p"}


def test_the_journal_needs_no_recent_sqlite():
    source = Path(Campaign.__init__.__code__.co_filename).parents[1] / "_labelling" / "journal.py"
    assert not [words for words in ("RETURNING", "ON CONFLICT", "DROP COLUMN", "STRICT") if words in source.read_text()]


def test_a_spreadsheets_lock_is_seen_through_a_link():
    Path("link.csv").symlink_to("t.csv")
    LOCK.touch()
    Campaign("link.csv", "y").tell(0, "p")
    assert labels() == {}


def test_a_json_line_keeps_all_but_its_label():
    lines = [f'{{"n": 0.12345678901234567890{row}, "big": 1e400,  "y": null, "x": {row}}}' for row in range(4)]
    Path("t.jsonl").write_text("\n".join(lines) + "\n")
    campaign = Campaign("t.jsonl", "y", drop=["big"])
    Path("t.jsonl").write_text("\n".join(lines[1:]) + "\n")
    campaign.tell(3, "p")
    assert Path("t.jsonl").read_text().splitlines() == [*lines[1:3], lines[3].replace("null", '"p"')]


def test_a_parquet_file_with_lz4_takes_a_label():
    measurements().to_parquet("t.parquet", compression="lz4")
    Campaign("t.parquet", "y").tell(0, "p")
    assert pd.read_parquet("t.parquet").dropna().to_numpy().tolist() == [[*measurements().iloc[0], "p"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("refs.nbib", "PMID- 1\nTI  - One, two\nAB  - Three\n\nPMID- 2\nTI  - Four\nAB  - Five, six\n"),
        ("refs.txt", "@article{a,\n  title = {One},\n  year = 2020\n}\n@article{b,\n  title = {Two},\n}\n"),
    ],
)
def test_a_file_is_never_edited_as_a_format_that_it_is_not(name, text):
    Path(name).write_text(text)
    Campaign(name, "y", text="title").tell(0, "yes")
    assert Path(name).read_text() == text
    assert read_table("refs.labelled.csv")["y"].fillna("").tolist() == ["yes", ""]


def test_a_changed_label_leaves_a_references_other_fields():
    record = "TY  - JOUR\nTI  - Paper {}\nKW  - ice\nN1  - {}a note\nthat goes on\nER  - \n\n"
    Path("t.ris").write_text("".join(record.format(row, "") for row in range(3)))
    before = read_table("t.ris")
    campaign = Campaign("t.ris", "included", text="title")
    for label in ("yes", "no"):
        campaign.tell(0, label)
    assert read_table("t.ris")[list(before)].equals(before)


def test_a_workbook_whose_formulas_are_all_zero_is_read_after_an_answer():
    with xlsxwriter.Workbook("first.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["x", "is_large", "y"])
        for row in range(1, 9):
            sheet.write(row, 0, row / 3)
            sheet.write_formula(row, 1, f"=IF(A{row + 1}>99,1,0)", None, 0)
    # As Excel saves it: with its values, and no request to calculate them again.
    shutil.unpack_archive("first.xlsx", "parts", "zip")
    part = Path("parts/xl/workbook.xml")
    part.write_text(part.read_text().replace(' fullCalcOnLoad="1"', ""))
    Path(shutil.make_archive("t", "zip", "parts")).rename("t.xlsx")
    Campaign("t.xlsx", "y").tell(0, "p")
    assert len(Campaign("t.xlsx", "y").labels) == 1 and openpyxl.load_workbook("t.xlsx").active["C2"].value == "p"
