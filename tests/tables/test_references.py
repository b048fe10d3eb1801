"""References in any table: their fields, earlier decisions and copies, and their way to RIS and back."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import rispy

from rankone import Campaign, InputError, read_table
from rankone._features.columns.choose import read_columns
from rankone._labelling.layout import Layout
from rankone._tables.edit import open_editor
from rankone._tables.notes import DecisionsDiffer, PartialDates
from rankone._tables.options import ColumnChoices, ReadOptions
from rankone._tables.read import open_table
from rankone._tables.references import FIELDS, earlier_decisions, reference_columns, reference_fields
from rankone._tables.write import write_table

RAYYAN = 'RAYYAN-INCLUSION: {"Ann"=>"Included"}'


@pytest.fixture(autouse=True)
def _in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table_of(**columns):
    return open_table(pd.DataFrame(columns), ReadOptions())


def record(*lines, title="Newts in farm ponds"):
    return "".join(f"{line}\n" for line in ["TY  - JOUR", f"TI  - {title}", *lines, "ER  - "])


def ris_table(text, name="a.ris"):
    Path(name).write_bytes(text.encode())
    return open_table(name, ReadOptions())


@pytest.mark.parametrize(
    "header",
    [
        "TI,AB,DE,AU,PY,SO,VL,IS,BP,DI,PM",
        "Article Title,Abstract,Author Keywords,Authors,Publication Year,Source Title,Volume,Issue,Start Page,DOI,"
        "Pubmed Id",
        "Title,Abstract Note,Manual Tags,Author,Publication Year,Publication Title,Volume,Issue,Pages,DOI,PMID",
    ],
)
def test_columns_are_found_by_their_usual_names(header):
    names = header.split(",")
    assert reference_columns(["Date", "Number", "Source", *names] if "TI" not in names else names) == dict(
        zip(FIELDS, names, strict=True)
    )
    assert reference_columns(["AB", "IS", "size"]) == {}


@pytest.mark.parametrize(
    ("field", "cell", "expected"),
    [
        ("authors", "Yang Z., Jiang B.", "Yang Z.; Jiang B."),
        ("authors", "Yang Z, McNamara ME.", "Yang Z; McNamara ME."),
        ("authors", "Yang, Z. and Jiang, B.", "Yang, Z.; Jiang, B."),
        ("authors", "Zi Yang|Bo Jiang", "Zi Yang; Bo Jiang"),
        ("authors", "['Yang, Z.', 'Jiang, B.']", "Yang, Z.; Jiang, B."),
        ("authors", "Adeli K.Lewis G. F.", "Adeli K.; Lewis G. F."),
        ("authors", "DE LA CRUZ, M A", "DE LA CRUZ, M A"),
        ("authors", "Food and Drug Administration", "Food and Drug Administration"),
        ("year", '="4/3/2024"', "2024"),
        ("year", 2024.0, "2024"),
        ("doi", "http://dx.doi.org/10.1016/S07%2813%296", "10.1016/S07(13)6"),
        ("doi", "10.1038/s41-3     LK  - https://example.org", "10.1038/s41-3"),
        ("doi", "none", ""),
        ("pmid", "https://pubmed.ncbi.nlm.nih.gov/386", "386"),
        ("abstract", "[No abstract available]", ""),
    ],
)
def test_fields_have_one_spelling(field, cell, expected):
    assert reference_fields(table_of(**{field: [cell, None]}, size=[1, 2]))[field].tolist() == [expected, ""]


def test_a_label_overrules_the_notes():
    split = 'RAYYAN-INCLUSION: {"Ann"=>"Included", "Bo"=>"Excluded"}'
    table = table_of(included=[0, None, None, None, "Maybe"], notes=[RAYYAN, RAYYAN, split, "Seen", None])
    assert earlier_decisions(table).tolist() == ["exclude", "include", "maybe", "", "maybe"]


@pytest.mark.parametrize(
    ("note", "label", "decision"),
    [
        ("Ordered by loan. ASReview_relevant", "1", "include"),
        ("<p>ASReview_irrelevant. Wrong species</p>", "0", "exclude"),
        ("ASReview_not_seen", None, ""),
        (RAYYAN + " | RAYYAN-LABELS: frogs", "1", "include"),
        (RAYYAN.replace("Included", "Maybe"), None, "maybe"),
        ("<div><p>Seen</p><p>rankone included: no</p><p>rankone rankone_state: random</p></div>", "no", "exclude"),
        ("Seen rankone included: yes. Ask Bo", "yes", "include"),
        ("rankone included: no | " + RAYYAN, "no", "exclude"),
        ("Seen\nrankone included: yes", "yes", "include"),
    ],
)
def test_a_decision_is_read_changed_and_cleared(note, label, decision):
    text = record("KW  - ice", f"N1  - {note}")
    table = ris_table(text)
    assert table.cell(2, "included") == label
    assert earlier_decisions(table).tolist() == [decision]
    for new_label in ("1", "0", "yes", "maybe", ""):
        edited = open_editor(table, text.encode()).content({(2, "included"): new_label}).decode()
        changed = ris_table(edited, "b.ris")
        assert (changed.cell(2, "included") or "") == new_label
        assert changed.cell(2, "keywords") == "ice" and not changed.notes
        assert all(words in edited for words in ("Seen", "Ask Bo", "Wrong species", "frogs") if words in note)


def test_a_corrected_decision_is_the_only_one():
    text = record("N1  - ASReview_irrelevant")
    edited = open_editor(ris_table(text), text.encode()).content({(2, "included"): "1"})
    assert edited.decode() == record("N1  - ASReview_relevant")


def test_decisions_that_differ_are_named():
    (note,) = ris_table(record("N1  - ASReview_irrelevant", "N1  - rankone included: yes")).notes
    assert isinstance(note, DecisionsDiffer) and note.rows == [2]


@pytest.mark.slow
def test_a_search_for_yes_goes_on_from_asreviews_ones():
    notes = ["ASReview_relevant", "ASReview_irrelevant", "Seen", "Seen", "rankone included: yes"]
    ris_table("".join(record(f"N1  - {note}", title=f"Newts in pond {row}") for row, note in enumerate(notes)))
    campaign = Campaign("a.ris", "included", find="yes", text="title")
    campaign.tell(2, "yes")
    assert campaign.status().recall.found == 3


def test_a_slip_for_a_decision_is_named():
    frame = pd.DataFrame({"size": [1, 2, 3], "included": ["include", "exclude", None]})
    with pytest.raises(InputError, match="Did you mean 'exclude'"):
        Campaign(frame, "included", classes=["include", "exclude"]).tell(2, "exclued")


def test_decisions_in_a_csvs_notes_are_pointed_out(rankone):
    pd.DataFrame({"title": ["One", "Two"], "notes": [RAYYAN, ""]}).to_csv("a.csv", index=False)
    assert "1 decision from another" in rankone("status", "a.csv", "--target", "included", "--find", "yes").output


@pytest.mark.parametrize(
    "text",
    [
        f"1.\n{record()}NL  - J Demo\n\nLink to the full text\n\n2.\n{record()}NL  - J Demo\n",
        f"Record #1 of 2\nProvider: A library, Ltd.\n\n{record()}\n{record()}",
        2 * f"\ufeff{record()}",
        2 * f"\ufeff{record()[:-1]}",
        2 * record()[:-1],
        2 * record("AB  - Scans were", "T1 - and T2-weighted, in", "ER - positive tumours."),
    ],
)
def test_ris_as_databases_write_it_is_read_and_labelled(text):
    table = ris_table(text, "a.txt")
    assert table.frame["title"].tolist() == 2 * ["Newts in farm ponds"]
    edited = open_editor(table, text.encode()).content({(3, "included"): "yes"}).decode()
    assert edited.replace("N1  - rankone included: yes\n", "") == text
    assert earlier_decisions(ris_table(edited)).tolist() == ["", "include"]


@pytest.mark.parametrize(
    ("text", "words"),
    [(record() + "TI  - Lost\n" + record(), "line 4 is in no record"), (record("AB - One space"), "two spaces")],
)
def test_what_is_left_of_an_ris_record_is_refused(text, words):
    with pytest.raises(InputError, match=words):
        ris_table(text)


@pytest.mark.parametrize(
    ("lines", "pmid"),
    [
        (["AN  - 123", "DB  - PubMed"], "123"),
        (["AN  - 123", "DB  - PsycINFO", "C2  - 456"], None),
        (["C2  - 456", "DB  - Scopus"], "456"),
        (["UR  - https://pubmed.ncbi.nlm.nih.gov/789/"], "789"),
    ],
)
def test_only_pubmeds_number_is_a_pmid(lines, pmid):
    assert ris_table(record(*lines)).cell(2, "pmid") == pmid


def test_an_export_is_written_with_proper_tags():
    cells = {"TI": "Newts", "AB": "One\nER  - \ntwo", "AU": "Vale, R; Ito, K", "PY": 2020, "SO": "Ponds", "VL": 12}
    cells |= {"IS": "1-2", "BP": 307, "EP": 356, "DI": "10.5555/a", "DE": "ice; mud", "PM": 123, "included": "yes"}
    table = table_of(**{name: [cell] for name, cell in cells.items()})
    write_table(table.frame, Path("out.ris"), table)
    (entry,) = rispy.load(Path("out.ris"), encoding="utf-8")
    expected = {"title": "Newts", "authors": ["Vale, R", "Ito, K"], "year": "2020", "secondary_title": "Ponds"}
    expected |= {"volume": "12", "number": "1-2", "start_page": "307", "end_page": "356", "keywords": ["ice", "mud"]}
    assert entry.items() >= expected.items() and "ASReview_relevant" in entry["notes"]
    written = open_table("out.ris", ReadOptions())
    assert reference_fields(written).to_numpy().tolist() == reference_fields(table).to_numpy().tolist()
    assert written.cell(2, "included") == "yes"


def test_a_citations_numbers_are_no_features_unless_kept():
    def used(table, **choices):
        readings = read_columns(table, ColumnChoices(**choices), ["pages"])
        return [reading.column.name for reading in readings if not reading.left_out]

    columns = {"title": list("abcd"), "pages": [10, 30, 10, 20]}
    assert used(table_of(**columns)) == ["pages"]
    assert used(table_of(**columns, journal=list("aabb"))) == []
    assert used(table_of(**columns, journal=list("aabb")), keep="pages") == ["pages"]


def test_a_citations_odd_parts_stop_nothing():
    volumes = [*map(str, range(1, 20)), "Suppl"]
    ris_table("".join(record(f"VL  - {volume}") for volume in volumes))
    assert read_table("a.ris")["volume"].tolist() == volumes
    dates = [*(f"{day} Dec 2024" for day in range(1, 20)), "2024"]
    pd.DataFrame({"Volume": range(20), "Date of Publication": dates}).to_csv("a.csv", index=False)
    with pytest.warns(PartialDates):
        assert read_table("a.csv")["Date of Publication"].tolist() == dates


def test_references_with_one_doi_and_title_are_copies_of_the_fullest():
    rows = [
        ("Pond life. Part I", "", "https://doi.org/10.5555/A"),
        ("POND LIFE: part I.", "Newts.", "10.5555/a"),
        ("", "", "10.5555/a"),
        ("Pond life. Part I", "Newts.", "10.5555/b"),
        ("A talk", "", "10.5555/meeting"),
        ("Another talk", "", "10.5555/meeting"),
        ("", "Whose?", "10.5555/meeting"),
        ("The same in every cell", "", ""),
        ("The same in every cell", "", ""),
    ]
    frame = pd.DataFrame(rows, columns=["Title", "Abstract", "DOI"])

    def originals(frame):
        layout = Layout(open_table(frame, ReadOptions()), "included", np.arange(9), list(frame), ("", 0))
        return layout.originals.tolist()

    assert originals(frame) == [1, 1, 1, 3, 4, 5, 6, 7, 7]
    assert originals(frame.assign(sentence=list("abcdefghi"))) == list(range(9))


@pytest.mark.slow
def test_a_search_reads_and_counts_one_paper_once():
    papers = [record("DO  - 10.5555/a"), record("AB  - Forty ponds.", "DO  - 10.5555/a")]
    others = [record(f"DO  - 10.5555/{row}", title=f"Rust on bridge {row}") for row in range(3)]
    ris_table("".join(papers + others))
    campaign = Campaign("a.ris", "included", find="yes", text="title")
    assert sorted(campaign.ask(5)) == [1, 2, 3, 4]
    campaign.tell(1, "yes")
    assert campaign.labels.tolist() == ["yes", "yes"]
    assert campaign.status().recall.found == 1
