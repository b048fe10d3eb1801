"""Judge whether two references are one paper."""

import html
import re
import unicodedata
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple, Self

from rapidfuzz.fuzz import ratio, token_set_ratio

# How alike two titles are, out of 100: nearly the same; alike but for a subtitle or a translation; or related.
SAME_TITLE = 92
LIKE_TITLE = 75
RELATED_TITLE = 60
# A shorter title, such as "Editorial" or "Reply", does not tell papers apart.
FEWEST_WORDS = 4
_GREEK = dict(zip("αβγδκμ", ["alpha", "beta", "gamma", "delta", "kappa", "mu"], strict=True))
_ROMAN = {"i": "1", "ii": "2", "iii": "3", "iv": "4", "v": "5", "vi": "6"}
_NOTICES = frozenset(
    ["erratum", "corrigendum", "correction", "retraction", "retracted", "reply", "response", "comment"]
)
_SMALL_WORDS = frozenset(["the", "of", "and", "for", "in", "de", "der", "und", "la"])


class Verdict(IntEnum):
    DIFFERENT = 0
    DOUBTFUL = 1
    CLOSE = 2
    SAME_PMID = 3
    SAME_DOI = 4


REASONS = {
    Verdict.CLOSE: "close title, year and author",
    Verdict.SAME_PMID: "same PMID",
    Verdict.SAME_DOI: "same DOI",
}


def _words(text: str) -> list[str]:
    """Reduce a text to its words, without markup, accents or case."""
    text = re.sub(r"</?[a-zA-Z][^<>]{0,30}>", "", html.unescape(text)).casefold()
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(_GREEK.get(letter, letter) for letter in letters if not unicodedata.combining(letter))
    return re.findall(r"[^\W_]+", text)


@lru_cache(maxsize=10_000)
def _journal_words(journal: str) -> tuple[str, ...]:
    return tuple(word for word in _words(journal) if word not in _SMALL_WORDS)


def _first_number(text: str) -> str:
    found = re.search(r"\d+", text)
    return found[0].lstrip("0") if found else ""


class Reference(NamedTuple):
    """A record's fields in the form in which they are compared. A field that it lacks is empty.

    `numbers` are those in its title, and `notices` the words by which that starts as an erratum or a reply does.
    `names` are the first few of its authors', without initials.
    """

    title: str
    numbers: frozenset[str]
    notices: frozenset[str]
    names: tuple[str, ...]
    year: str
    journal: tuple[str, ...]
    volume: str
    page: str
    doi: str
    pmid: str

    @classmethod
    def of(
        cls, title: str, authors: str, year: str, journal: str, volume: str, pages: str, doi: str, pmid: str
    ) -> Self:
        # Databases add remarks such as [Review] or [German] to a title.
        words = _words(re.sub(r"(?<=\S)(\s*\[[^\[\]]{1,30}\]\.?)+$", "", title))
        numbers = re.findall(r"\d+", " ".join(_ROMAN.get(word, word) for word in words))
        without_initials = re.sub(r"\b[A-Z]{1,3}\b", " ", authors[:120]) if not authors.isupper() else authors[:120]
        return cls(
            title=" ".join(words),
            numbers=frozenset(numbers),
            notices=_NOTICES.intersection(words[:2]),
            names=tuple(name for name in _words(without_initials) if len(name) > 1 and name != "anonymous")[:4],
            year=year,
            journal=_journal_words(journal),
            volume=_first_number(volume),
            page=_first_number(pages),
            doi=doi.casefold(),
            pmid=pmid,
        )


def _agree(one: str, other: str) -> bool | None:
    """Say whether two fields are equal, or give None if either is missing."""
    return one == other if one and other else None


def _share_first_author(one: Reference, other: Reference) -> bool | None:
    """A name may be written with the surname first or last, so this looks among the first few words."""
    if not one.names or not other.names:
        return None
    return one.names[0] in other.names[:3] or other.names[0] in one.names[:3]


def _share_journal(one: Reference, other: Reference) -> bool | None:
    """One name may be the other's abbreviation, word by word or by initials."""
    if not one.journal or not other.journal:
        return None
    fewer, more = sorted((one.journal, other.journal), key=len)
    if fewer == ("".join(word[0] for word in more),):
        return True
    return all(any(word.startswith(full) or full.startswith(word) for full in more) for word in fewer)


def verdict(one: Reference, other: Reference) -> Verdict:
    """Judge a pair. Two DOIs or two PMIDs are never one paper by themselves, however alike the rest is."""
    likeness = ratio(one.title, other.title) if one.title and other.title else 0.0
    same_doi = _agree(one.doi, other.doi)
    same_pmid = _agree(one.pmid, other.pmid)
    if not same_doi and not same_pmid:
        found = _by_description(one, other, likeness) if likeness >= RELATED_TITLE else Verdict.DIFFERENT
    elif _bears_out_identifier(one, other, likeness):
        found = Verdict.SAME_DOI if same_doi else Verdict.SAME_PMID
    else:
        found = Verdict.DOUBTFUL if _share_first_author(one, other) is not False else Verdict.DIFFERENT
    return min(found, Verdict.DOUBTFUL) if False in (same_doi, same_pmid) else found


def _bears_out_identifier(one: Reference, other: Reference, likeness: float) -> bool:
    """All the abstracts of one conference may have one DOI, so it needs some support."""
    if not one.title or not other.title or likeness >= SAME_TITLE:
        return True
    same_author = _share_first_author(one, other)
    same_page = _agree(one.page, other.page)
    if token_set_ratio(one.title, other.title) >= SAME_TITLE or likeness >= LIKE_TITLE:
        return same_author is not False and same_page is not False
    # A title may be given in another language.
    return bool(same_author and same_page and one.names == other.names)


def _by_description(one: Reference, other: Reference, likeness: float) -> Verdict:
    same_author = _share_first_author(one, other)
    same_year = _agree(one.year, other.year)
    same_journal = _share_journal(one, other)
    same_volume = _agree(one.volume, other.volume)
    same_page = _agree(one.page, other.page)
    is_same_place = same_volume and same_page and (same_year or same_journal)
    is_same_part = one.numbers == other.numbers and one.notices == other.notices
    if is_same_place and likeness >= SAME_TITLE and is_same_part:
        is_telling = same_author is not False or likeness == 100
        return Verdict.CLOSE if is_telling and (same_author or _is_long(one)) else Verdict.DOUBTFUL
    if is_same_place and same_author:
        # Two abstracts by one group may share a page. One title that only goes on from the other is one paper.
        goes_on = one.title.startswith(other.title) or other.title.startswith(one.title)
        return Verdict.CLOSE if goes_on and _is_long(one) and _is_long(other) else Verdict.DOUBTFUL
    are_years_near = same_year is None or abs(int(one.year) - int(other.year)) <= 1
    if likeness < SAME_TITLE or not is_same_part or not are_years_near or same_author is False:
        return Verdict.DIFFERENT
    if not _is_long(one):
        return Verdict.DOUBTFUL if same_author and same_year and same_page is not False else Verdict.DIFFERENT
    # A talk and the paper that comes of it share a title, but are two reports.
    is_elsewhere = same_volume is False or same_page is False or (same_journal is False and not same_volume)
    has_support = (same_author and (same_year or same_journal)) or (same_year and same_journal)
    # One changed word, such as "men" for "women", may make another paper.
    is_reworded = likeness < 100 and one.title.replace(" ", "") != other.title.replace(" ", "") and not same_page
    if not is_elsewhere and has_support and not (is_reworded and _changes_a_word(one.title, other.title)):
        return Verdict.CLOSE
    return Verdict.DIFFERENT if is_elsewhere and same_year is False and same_journal is False else Verdict.DOUBTFUL


def _is_long(reference: Reference) -> bool:
    return reference.title.count(" ") + 1 >= FEWEST_WORDS or (
        not reference.title.isascii() and len(reference.title) > 9
    )


def _changes_a_word(one: str, other: str) -> bool:
    """Say whether either title has a word that is no spelling of one in the other."""
    words = set(one.split()) - _SMALL_WORDS - {"a", "an"}
    others = set(other.split()) - _SMALL_WORDS - {"a", "an"}
    return any(
        not any(word[:2] == rival[:2] and ratio(word, rival) >= 80 for rival in rivals)
        for strays, rivals in ((words - others, others), (others - words, words))
        for word in strays
    )
