"""RIS and JSON Lines files: read, labelled in place, and written."""

import json
from pathlib import Path

import pytest
import rispy

from rankone import Campaign, InputError, read_table

from samples import messages

TABLE = messages(30)
ODD = (
    "TY  - JOUR\nT1  - A title that is\n   wrapped\nN2  - First part.\nN2  - Second part.\n"
    "A1  - Lee, A.\nA1  - Núñez, B.\nY1  - 2004/05//\nZZ  - unknown\nN1  - ASReview_relevant\nER  -\n"
)
RIS = "\n".join([ODD, *(f"TY  - JOUR\nTI  - {text}\nPY  - 2001\nER  - \n" for text in TABLE["message"])])


@pytest.mark.parametrize(("start", "ending"), [("", "\n"), ("\ufeff", "\r\n"), ("Provider: a library\n\n", "\r")])
def test_ris_is_read_and_labelled_in_place(start, ending, tmp_path):
    (path := tmp_path / "a.ris").write_bytes(content := (start + RIS).replace("\n", ending).encode())
    first = ["A title that is wrapped", "First part. Second part.", "Lee, A.; Núñez, B.", 2004, 1]
    assert read_table(path).iloc[0].tolist() == first and len(read_table(path)) == 31
    campaign = Campaign(path, "included")
    campaign.tell([0, 30], [0, 1])
    assert read_table(path)["included"].dropna().to_dict() == {0: 0, 30: 1}
    campaign.undo()
    assert path.read_bytes() == content


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (RIS.replace("ER  -\n", "", 1), "line 12 starts a record"),
        (RIS.removesuffix("ER  - \n"), "cut short"),
        (RIS.removeprefix("TY  - JOUR\n"), "line 1 is in no record"),
        (RIS.replace("  - ", " - "), "two spaces"),
        ("title,abstract\na,b\n", "no RIS record"),
    ],
)
def test_a_broken_ris_file_is_refused(text, words, tmp_path):
    (tmp_path / "a.ris").write_text(text, "utf-8")
    with pytest.raises(InputError, match=words):
        read_table(tmp_path / "a.ris")


def test_relevant_records_are_written_as_ris(rankone):
    Path("a.ris").write_text(RIS, "utf-8")
    rankone("status", "a.ris", "--target", "included", "--find", 1, "--out", "found.ris")
    assert Path("found.ris").read_text("utf-8").startswith(ODD.removesuffix("ER  -\n"))
    TABLE.rename(columns={"message": "Title"}).assign(abstract="One\nER  - \ntwo").to_csv("t.csv", index=False)
    rankone("status", "t.csv", "--target", "topic", "--find", "card", "--out", "cards.ris")
    records = rispy.load(Path("cards.ris"), encoding="utf-8")
    assert [own["title"] for own in records] == TABLE["message"][::3].tolist() and records[0][
        "abstract"
    ] == "One ER - two"


def test_json_lines_are_read_and_labelled_in_place(rankone):
    records = [
        {"text": text, "meta": {"size": row % 4, "y": None}, "id": 10**17 + row}
        for row, text in enumerate(TABLE["message"])
    ]
    records[1] |= {"text": "é\u2028 " + records[1]["text"]}
    content = "\r\n".join(json.dumps(own, ensure_ascii=False, separators=(",", ":")) for own in records) + "\r\n\r\n"
    (path := Path("t.jsonl")).write_bytes(content.encode())
    assert read_table(path).columns.tolist() == ["text", "meta.size", "meta.y", "id"]
    campaign = Campaign(path, "meta.y")
    campaign.tell(range(1, 7), [1, 0] * 3)
    lines = path.read_bytes().split(b"\r\n")
    assert json.loads(lines[1]) == records[1] | {"meta": {"size": 1, "y": 1}} and lines[0] in content.encode()
    rankone("fit", path, "--target", "meta.y", "--out", "m")
    rankone("predict", "m", path, "--out", "p.jsonl")
    assert (
        json.loads(Path("p.jsonl").read_bytes().splitlines()[1]).items() >= {"id": 10**17 + 1, "prediction": 1}.items()
    )
    campaign.undo()
    assert path.read_bytes() == content.encode()


@pytest.mark.parametrize("text", ['{"a": 1}\n{"a": \n', '{"a": 1}\n[1]\n', '{"a": 1}\n{"a": 1}{"a": 2}\n'])
def test_a_broken_line_is_named(text, tmp_path):
    (tmp_path / "t.jsonl").write_text(text)
    with pytest.raises(InputError, match="line 2 is not one JSON object"):
        read_table(tmp_path / "t.jsonl")
