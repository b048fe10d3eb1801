"""MEDLINE, Web of Science, BibTeX and EndNote XML: every record is read, or the file is refused."""

import pytest

from rankone import InputError, read_table
from rankone._tables.options import ReadOptions
from rankone._tables.read import open_table

FIRST = {
    "title": "Newts in farm ponds",
    "abstract": "We found 40% more newts & frogs.",
    "keywords": "pond life; newts",
    "authors": "Núñez, Rosa; Ito, Ken",
    "year": "2020",
    "journal": "Pond Studies",
    "volume": "12",
    "issue": "1-2",
    "pages": "307-356",
    "doi": "10.5555/pond_1",
    "pmid": "123456",
}
MEDLINE = """PMID- 123456
OWN - NLM
IS  - 1234-5678 (Print)
VI  - 12
IP  - 1-2
DP  - 2020 Mar
TI  - Newts in farm
      ponds
PG  - 307-356
LID - S123 [pii]
LID - 10.5555/pond_1 [doi]
AB  - We found 40% more newts & frogs.
FAU - Núñez, Rosa
AU  - Núñez R
FAU - Ito, Ken
AU  - Ito K
JT  - Pond Studies
MH  - newts
OT  - pond
      life

PMID- 7
BTI - Rust on bridges"""
WEB_OF_SCIENCE = """FN Clarivate Analytics Web of Science
VR 1.0
PT J
AU Nunez, R
   Ito, K
AF Núñez, Rosa
   Ito, Ken
TI Newts in farm
   ponds
SO Pond Studies
DE pond
   life; newts
AB We found 40% more newts & frogs.
CR Other A, 1999
   Other B, 1998
PY 2020
VL 12
IS 1-2
BP 307
EP 356
DI 10.5555/pond_1
PM 123456
ER

PT J
TI Rust on bridges
ER

EF"""
BIBTEX = r"""% Exported today
@string{pond = "Pond"}
@Article{same,
  Title = {{Newts} in farm
     ponds},
  abstract = {We found 40% more newts \& frogs.},
  keywords = {pond life, newts},
  author = {N{\'u}{\~n}ez, Rosa and Ito, Ken},
  year = 2020, journal = pond # " Studies", volume = {12}, number = "1-2", pages = {307--356},
  doi = {https://doi.org/10.5555/pond\_1}, pmid = {123456},
  funding = {One}, funding = {Two},
}
% @article{removed,
%   title = {Not wanted}}
@book{same, title = {Rust on bridges}}
"""
ENDNOTE = """<?xml version="1.0" encoding="UTF-8"?><xml><records><record>
<contributors><authors><author>Núñez, Rosa</author><author>Ito, Ken</author></authors></contributors>
<titles><title><style face="italic">Newts</style><style> in farm ponds</style></title>
<secondary-title>Pond Studies</secondary-title></titles>
<pages>307-356</pages><volume>12</volume><number>1-2</number><dates><year>2020</year></dates>
<keywords><keyword>pond life</keyword><keyword>newts</keyword></keywords>
<abstract>We found 40% more newts &amp; frogs.</abstract><accession-num>123456</accession-num>
<electronic-resource-num>10.5555/pond_1</electronic-resource-num>
<remote-database-provider>NLM</remote-database-provider></record>
<record><titles><title>Rust on bridges</title></titles></record></records></xml>"""


@pytest.fixture
def rows(tmp_path):
    """Read a text as a file of this name, and give each row's filled cells."""

    def read(text, name="export.txt", encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        frame = open_table(tmp_path / name, ReadOptions()).frame
        return [row.dropna().to_dict() for _, row in frame.iterrows()]

    return read


@pytest.mark.parametrize(
    ("suffix", "text"),
    [(".nbib", MEDLINE), (".ris", MEDLINE), (".ciw", WEB_OF_SCIENCE), (".bib", BIBTEX), (".xml", ENDNOTE)],
    ids=lambda value: value[:5],
)
def test_every_field_is_read(suffix, text, rows):
    first, second = rows(text, f"export{suffix}")
    assert first == FIRST
    assert second["title"] == "Rust on bridges"
    assert rows("\ufeff" + text.replace("\n", "\r\n")) == [first, second]
    assert rows(text.replace("UTF-8", "UTF-16"), encoding="utf-16") == [first, second]


@pytest.mark.parametrize("text", [MEDLINE, WEB_OF_SCIENCE, BIBTEX], ids=["medline", "wos", "bibtex"])
@pytest.mark.parametrize("between", ["", "\n", "\ufeff", "\n\n\ufeff"])
def test_joined_exports_keep_every_record(text, between, rows):
    assert rows(text + between + text) == 2 * rows(text)


BROKEN = {
    "second TI line": MEDLINE.replace("PMID- 7\nBTI", "TI "),
    "have no PMID line": MEDLINE.removeprefix("PMID- 123456\n"),
    "is RIS, in a MEDLINE file": MEDLINE + "\n\nTY  - JOUR\nT1  - Other\nER  - \n",
    "before the last one's ER": WEB_OF_SCIENCE.replace("ER\n", "", 1),
    "lack of a PT line": WEB_OF_SCIENCE.replace("\n\nPT J", ""),
    "has no ER line": WEB_OF_SCIENCE.removesuffix("ER\n\nEF"),
    "entry in line 3 cannot be read": BIBTEX.replace("{{Newts}", "{{{Newts}"),
    "entry in line 15 cannot be read": BIBTEX[:-5],
    "are in no entry": BIBTEX + "article{lost,\n title = {Lost}}\n",
    "not valid XML": ENDNOTE[:-30],
    "no EndNote record": "<?xml version='1.0'?><records><record><size>1</size></record></records>",
    "XML or a web page": "<?xml version='1.0'?><PubmedArticleSet/>",
}


@pytest.mark.parametrize("words", BROKEN)
def test_a_broken_file_is_refused(words, rows):
    with pytest.raises(InputError, match=words):
        rows(BROKEN[words])


def test_an_external_entity_is_refused_unread(rows, tmp_path):
    (other := tmp_path / "other.txt").write_text("another file's words")
    declaration = f'<!DOCTYPE xml [<!ENTITY other SYSTEM "{other.as_uri()}">]><xml>'
    with pytest.raises(InputError, match="entities"):
        rows(ENDNOTE.replace("<xml>", declaration).replace("Rust", "&other;"))


def test_web_of_sciences_tabs_need_no_quotes(rows):
    text = 'PT\tTI\tAB\nJ\t"Open quote\tOf 5" nails\t\nJ\t"Quoted" newts\tText\t\n'
    assert [row["title"] for row in rows(text)] == ['"Open quote', '"Quoted" newts']
    assert rows('PT\tTI\nJ\t"A ""valid"" cell"\n') == [{"PT": "J", "TI": 'A "valid" cell'}]


def test_bibtex_keeps_prices_and_formulas(rows):
    (row,) = rows(r"@misc{a, title = {TNF-$\alpha$ costs $5, or 10% of $50}}")
    assert row["title"] == "TNF-α costs $5, or 10% of $50"


def test_decisions_are_read_from_any_formats_notes(rows):
    assert rows("@misc{a, title = {One}, note = {ASReview\\_irrelevant}}")[0]["included"] == "0"
    noted = ENDNOTE.replace("</record>", "<notes>Seen&#xD;rankone included: yes</notes></record>", 1)
    assert rows(noted)[0]["included"] == "yes"


def test_a_table_that_holds_references_is_still_a_table(rows):
    assert len(rows("entry\tsize\n@article{a}\t1\n@article{b}\t2\n")) == 2
    assert rows('id,record\n1,"first\nTY  - JOUR"\n2,other\n')[1] == {"id": "2", "record": "other"}


COUNTS = {
    "asreview_decisions.ris": 32,
    "cinahl.csv": 10,
    "covidence.csv": 10,
    "duplicates_labelled.csv.gz": 1845,
    "embase.csv": 10,
    "medline_named_ris.ris": 50,
    "openalex.csv": 9,
    "ovid_psycinfo.ris": 6,
    "rayyan.csv": 10,
    "rayyan.ris": 10,
    "scopus.bib": 3,
    "scopus.csv": 10,
    "web_of_science.ciw": 5,
}


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::rankone._core.messages.Note")
@pytest.mark.parametrize("name", COUNTS)
def test_real_exports_are_read_and_searched_with_no_flag(name, public_data, rankone):
    path = public_data / "exports" / name
    assert len(read_table(path)) == COUNTS[name]
    assert "labelled" in rankone("status", path, "--target", "included", "--find", "yes").output
