"""Sort many references into papers, comparing only the pairs that have something in common."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from rankone._jobs.references.matching import Reference, Verdict, verdict

# Among those that share a key, a reference is compared with so many of its neighbours in the order of their titles.
NEIGHBOURS = 12
TITLE_END = 24


class Papers(NamedTuple):
    """For each reference, the first one of its paper, and the strongest `verdict` that joined it to another.

    Each of the `doubts` is a pair of papers that may be one, named by their first references.
    """

    firsts: list[int]
    verdicts: list[Verdict]
    doubts: list[tuple[int, int]]


def _keys(reference: Reference) -> Iterator[Hashable]:
    title = reference.title.replace(" ", "")
    parts = {
        "doi": (reference.doi,),
        "pmid": (reference.pmid,),
        "start": (title[:TITLE_END],),
        "end": (title[-TITLE_END:],),
        "place": (reference.volume, reference.page, reference.year),
        "author": (*reference.names[:1], reference.year) if reference.names else ("",),
    }
    return ((name, *values) for name, values in parts.items() if all(values))


def candidate_pairs(references: Sequence[Reference]) -> set[tuple[int, int]]:
    """List the pairs that are worth comparing, the earlier first. Of equal references, only the first meets others."""
    pairs = set()
    first_of: dict[Reference, int] = {}
    sharing = defaultdict(list)
    for place in sorted(range(len(references)), key=lambda place: references[place].title):
        first = first_of.setdefault(references[place], place)
        if first != place:
            pairs.add((first, place))
            continue
        for key in _keys(references[place]):
            sharing[key].append(place)
    for places in sharing.values():
        for start, one in enumerate(places, 1):
            pairs.update((min(one, other), max(one, other)) for other in places[start : start + NEIGHBOURS])
    return pairs


def sort_into_papers(references: Sequence[Reference], settled: Sequence[int]) -> Papers:
    """Join the references that are one paper.

    The first ones are `settled`: that gives each one's first reference, and no two of those papers are joined.
    """
    papers = _Forest(references, settled)
    pairs = [(one, other) for one, other in candidate_pairs(references) if other >= len(settled)]
    judged = [(found, one, other) for one, other in pairs if (found := verdict(references[one], references[other]))]
    verdicts = [Verdict.DIFFERENT] * len(references)
    doubts = []
    # The surest links come first, so that a record with no DOI cannot draw two papers together.
    for found, one, other in sorted(judged, key=lambda pair: (-pair[0], pair[1], pair[2])):
        if found > Verdict.DOUBTFUL and papers.join(one, other):
            verdicts[one] = max(verdicts[one], found)
            verdicts[other] = max(verdicts[other], found)
        else:
            doubts.append((one, other))
    firsts = list(map(papers.first_of, range(len(references))))
    between = {(min(ends), max(ends)) for ends in ((firsts[one], firsts[other]) for one, other in doubts)}
    return Papers(firsts, verdicts, sorted(pair for pair in between if pair[0] != pair[1] >= len(settled)))


class _Forest:
    """Sets of references, each of which has at most one DOI and one PMID."""

    def __init__(self, references: Sequence[Reference], settled: Sequence[int]) -> None:
        self._n_settled = len(settled)
        self._parents = [*settled, *range(len(settled), len(references))]
        self._identifiers = [(reference.doi, reference.pmid) for reference in references]
        for place, first in enumerate(settled):
            self._take_identifiers(first, place)

    def first_of(self, place: int) -> int:
        while self._parents[place] != place:
            self._parents[place] = self._parents[self._parents[place]]
            place = self._parents[place]
        return place

    def join(self, one: int, other: int) -> bool:
        """Make one paper of two references' papers, if they may be one."""
        first, second = sorted((self.first_of(one), self.first_of(other)))
        if first == second:
            return True
        pairs = zip(self._identifiers[first], self._identifiers[second], strict=True)
        if second < self._n_settled or any(ours and theirs and ours != theirs for ours, theirs in pairs):
            return False
        self._parents[second] = first
        self._take_identifiers(first, second)
        return True

    def _take_identifiers(self, first: int, other: int) -> None:
        doi, pmid = self._identifiers[first]
        self._identifiers[first] = doi or self._identifiers[other][0], pmid or self._identifiers[other][1]
