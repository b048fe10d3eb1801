"""Find which old row each row of an edited table is, where that is not in doubt. docs/team.md has the rules."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from rankone._core.types import Array
from rankone._labelling.likeness import ColumnPair, Evidence, is_running_number, rows_sharing_a_key
from rankone._labelling.sketch import TEXT, UNKNOWN, Sketch, row_hashes
from rankone._tables.cells import is_named_as_identifier

# What agrees must outweigh what disagrees by this factor, and the best pair must beat any other by the margin.
OUTWEIGH = 1.5
MARGIN = 0.7
# A declared id counts this many times over.
ID_STRENGTH = 3
# The share that counts as "nearly all", as when asking whether a column's values have stayed with their rows.
NEARLY_ALL = 0.8
# Modest evidence is enough when it accounts for this share of the changed rows. Chance accounts for under 40%.
BULK = 0.7
# With more pairs of changed rows than this, only those that share something rare are compared.
ALL_PAIRS = 20_000
MOST_PAIRS_A_KEY = 25


@dataclass(frozen=True)
class Clues:
    """What is known beside the cells.

    `hints` are pairs of an old row and a new one that are probably the same, as when they have the same place.
    The labels are those in the file, before and after. If the new rows are an `extract`, most old ones are not there.
    """

    hints: tuple[Array, Array]
    old_labels: Array
    new_labels: Array
    id_column: str | None = None
    computed: Collection[str] = ()
    is_extract: bool = False


@dataclass
class Match:
    """The result of matching: for each new row, the old one that it is, or −1.

    `guesses` maps some of the old rows that were not found to the new row that each is most like.
    """

    old_rows: Array
    guesses: dict[int, int] = field(default_factory=dict)


class Matcher:
    """Matches a new sketch with an old one, whose `present` rows were in the table when it was last read."""

    def __init__(self, old: Sketch, present: Array, new: Sketch, clues: Clues) -> None:
        self._old = old
        self._new = new
        self._present = present
        self._clues = clues
        self._pairs = _paired_columns(old, new, present)
        # For each new row, the old one that it has been found to be, or −1.
        self._found = np.full(new.n_rows, -1)

    def match(self, candidates: Array) -> Match:
        """Find the new rows among these old ones. Any other old row is found only if no cell of it has changed."""
        if not self._pairs:
            return Match(self._found)
        old_hashes, new_hashes = self.hashes
        labels = pd.factorize(np.r_[self._clues.old_labels, self._clues.new_labels])[0].astype(np.uint64)
        # Among identical rows, the label tells which is which after a sort.
        with_labels = old_hashes + labels[: self._old.n_rows], new_hashes + labels[self._old.n_rows :]
        for old_keys, new_keys in (with_labels, self.hashes):
            old_rows, new_rows = self._clues.hints
            are_equal = old_keys[old_rows] == new_keys[new_rows]
            self._accept(old_rows[are_equal], new_rows[are_equal])
            self._pair_in_order(candidates, old_keys, new_keys)
        self._find_returned(np.setdiff1d(np.arange(self._old.n_rows), candidates))
        guesses = self._find_changed(self._unfound(candidates), np.flatnonzero(self._found < 0))
        return Match(self._found, guesses)

    @cached_property
    def hashes(self) -> tuple[Array, Array]:
        """The hashes of the old rows and of the new ones, over the columns that both have."""
        return _hashes(self._pairs)

    def _unfound(self, old_rows: Array) -> Array:
        """Keep those of these old rows that no new row has been matched with."""
        return old_rows[~np.isin(old_rows, self._found)]

    def _accept(self, old_rows: Array, new_rows: Array) -> None:
        """Match these pairs in turn, skipping any with a row that is already matched."""
        is_taken = np.zeros(self._old.n_rows, dtype=bool)
        is_taken[self._found[self._found >= 0]] = True
        are_free = ~is_taken[old_rows] & (self._found[new_rows] < 0)
        for old_row, new_row in zip(old_rows[are_free].tolist(), new_rows[are_free].tolist(), strict=True):
            if not is_taken[old_row] and self._found[new_row] < 0:
                self._found[new_row] = old_row
                is_taken[old_row] = True

    def _pair_in_order(self, old_rows: Array, old_keys: Array, new_keys: Array) -> None:
        """Pair the first old row that has a key with the first new one, the second with the second, and so on."""

        def numbered(rows: Array, keys: Array) -> pd.DataFrame:
            frame = pd.DataFrame({"row": rows, "key": keys[rows]})
            return frame.assign(turn=frame.groupby("key").cumcount())

        if (self._found >= 0).all():
            return
        old = numbered(self._unfound(old_rows), old_keys)
        new = numbered(np.flatnonzero(self._found < 0), new_keys)
        pairs = old.merge(new, on=["key", "turn"], suffixes=("_old", "_new"))
        self._found[pairs["row_new"].to_numpy()] = pairs["row_old"].to_numpy()

    def _find_returned(self, absent: Array) -> None:
        """Find rows that had left the table, by the columns that it had then."""
        is_known = np.column_stack([pair.old.values[absent] != UNKNOWN for pair in self._pairs])
        for pattern in np.unique(is_known, axis=0):
            if pattern.any():
                known_columns = [self._pairs[index] for index in np.flatnonzero(pattern)]
                has_pattern = (is_known == pattern).all(axis=1)
                self._pair_in_order(absent[has_pattern], *_hashes(known_columns))

    def _find_changed(self, old_unmatched: Array, new_unmatched: Array) -> dict[int, int]:
        """Pair the rows that are left by their likeness. Return the guesses for those that stay in doubt."""
        if len(old_unmatched) == 0 or len(new_unmatched) == 0:
            return {}
        old_rows, new_rows, is_hinted = self._worth_comparing(old_unmatched, new_unmatched)
        agreement, scores, is_plausible = self._weigh(old_rows, new_rows, is_hinted)
        plausible = np.flatnonzero(is_plausible)
        ranks = scores[plausible] + 1.5 * MARGIN * is_hinted[plausible]
        clear = plausible[self._beat_their_rivals(old_rows[plausible], new_rows[plausible], ranks)]
        # Among many changed rows, some agree on a few common values by chance.
        if len(np.unique(new_rows[clear])) < BULK * min(len(old_unmatched), len(new_unmatched)):
            clear = clear[agreement[clear] >= np.log(len(old_unmatched) * len(new_unmatched)) + 2]
        self._accept(old_rows[clear], new_rows[clear])

        doubtful = np.flatnonzero((agreement > 0) & (self._found[new_rows] < 0) & ~np.isin(old_rows, self._found))
        doubtful = doubtful[agreement[doubtful] >= 0.9 * np.log(max(2, len(self._present)))]
        # The dict keeps the last pair of each old row, so the best goes last.
        best_last = doubtful[np.argsort((scores + is_hinted)[doubtful], kind="stable")]
        return dict(zip(old_rows[best_last].tolist(), new_rows[best_last].tolist(), strict=True))

    def _worth_comparing(self, old_unmatched: Array, new_unmatched: Array) -> tuple[Array, Array, Array]:
        """List pairs of an old row and a new one, and say which of them are hints."""
        # A pair is coded as one number: its old row × width + its new row.
        width = self._new.n_rows
        old_hints, new_hints = self._clues.hints
        hints = (old_hints * width + new_hints)[np.isin(old_hints, old_unmatched) & np.isin(new_hints, new_unmatched)]
        if len(old_unmatched) * len(new_unmatched) <= ALL_PAIRS:
            codes = np.add.outer(old_unmatched * width, new_unmatched).ravel()
        else:
            codes = hints
            for old_places, new_places in self._near_pairs(old_unmatched, new_unmatched):
                codes = pd.unique(np.r_[codes, old_unmatched[old_places] * width + new_unmatched[new_places]])
        return codes // width, codes % width, np.isin(codes, hints)

    def _near_pairs(self, old_unmatched: Array, new_unmatched: Array) -> Iterator[tuple[Array, Array]]:
        """Yield the places of rows that share a rare cell, all cells but one, part of a text, or close numbers."""
        for pair in self._pairs:
            keys = [(pair.old.values, pair.new.values)]
            if len(self._pairs) > 2:
                keys.append(_hashes([other for other in self._pairs if other is not pair]))
            if pair.old.minhashes is not None and pair.new.minhashes is not None:
                keys += zip(pair.old.minhashes.view(np.uint32).T, pair.new.minhashes.view(np.uint32).T, strict=True)
            for old_keys, new_keys in keys:
                yield rows_sharing_a_key(old_keys[old_unmatched], new_keys[new_unmatched], MOST_PAIRS_A_KEY)
        numeric = [pair for pair in self._pairs if self._holds_measures(pair, old_unmatched, new_unmatched)]
        most_varied = sorted(numeric, key=lambda pair: -pair.n_values)[:4]
        if most_varied:
            yield _nearest_in_numbers(most_varied, old_unmatched, new_unmatched)

    def _holds_measures(self, pair: ColumnPair, old_unmatched: Array, new_unmatched: Array) -> bool:
        """Say whether a column has only numbers in these rows, varies, and is not derived."""
        values = np.r_[pair.old.values[old_unmatched], pair.new.values[new_unmatched]]
        return pair.n_values > 1 and not (np.abs(values) >= TEXT).any() and not self._is_derived(pair)

    def _is_running_number(self, pair: ColumnPair) -> bool:
        """Say whether a column just counts the rows, as 1, 2, 3 does."""
        if not pair.is_unique or not is_running_number(pair.old.values[self._present]):
            return False
        return self._clues.is_extract or is_running_number(pair.new.values)

    def _is_derived(self, pair: ColumnPair) -> bool:
        """Say whether a column may change while its row stays the same."""
        name = pair.new.names[0]
        return name in self._clues.computed or name in self._recalculated or self._is_running_number(pair)

    @cached_property
    def _recalculated(self) -> set[str]:
        """The columns of numbers that have changed in nearly every row, while another column still tells the rows."""
        for anchor in (pair for pair in self._pairs if pair.is_fingerprint and not self._is_identifier(pair)):
            old_places, new_rows = rows_sharing_a_key(anchor.old.values[self._present], anchor.new.values, 1)
            if len(new_rows) >= NEARLY_ALL * min(len(self._present), self._new.n_rows):
                old_rows = self._present[old_places]
                numeric = (pair for pair in self._pairs if pair.holds_numbers and not self._is_identifier(pair))
                changes = {pair.new.names[0]: pair.evidence(old_rows, new_rows).disagreement > 0 for pair in numeric}
                return {name for name, is_changed in changes.items() if is_changed.mean() >= NEARLY_ALL}
        return set()

    def _is_identifier(self, pair: ColumnPair) -> bool:
        """Say whether a column only identifies its rows. Another export may give the same identifiers to other rows."""
        name = pair.new.names[0]
        seems_an_identifier = pair.holds_codes or is_named_as_identifier(name) or self._is_running_number(pair)
        return name == self._clues.id_column or (pair.is_unique and seems_an_identifier)

    def _content_evidence(self, old_rows: Array, new_rows: Array) -> Evidence:
        """Add up the evidence of the columns that are not identifiers."""
        agreement = np.zeros(len(old_rows))
        disagreement = np.zeros(len(old_rows))
        alike = np.zeros(len(old_rows))
        for pair in self._pairs:
            if not self._is_identifier(pair):
                evidence = pair.evidence(old_rows, new_rows)
                agreement += evidence.agreement
                if not self._is_derived(pair):
                    disagreement += evidence.disagreement
                    alike += evidence.disagreement * evidence.alike
        return Evidence(agreement, disagreement, alike)

    def _identifiers_have_stayed(self, pair: ColumnPair) -> bool:
        """Say whether nearly all the rows that share an identifier in this column are alike in their contents too."""
        old_places, new_rows = rows_sharing_a_key(pair.old.values[self._present], pair.new.values, 1)
        step = len(new_rows) // 1000 + 1
        contents = self._content_evidence(self._present[old_places[::step]], new_rows[::step])
        are_alike = (contents.agreement > contents.disagreement) | (contents.disagreement == 0)
        return len(new_rows) > 0 and bool(are_alike.mean() >= NEARLY_ALL)

    def _weigh(self, old_rows: Array, new_rows: Array, is_hinted: Array) -> tuple[Array, Array, Array]:
        """Return each pair's agreement, its score, and whether the evidence is enough for it."""
        contents = self._content_evidence(old_rows, new_rows)
        agreement = contents.agreement.copy()
        disagreement = contents.disagreement.copy()
        has_same_identifier = np.zeros(len(old_rows), dtype=bool)
        has_other_identifier = np.zeros(len(old_rows), dtype=bool)
        for pair in filter(self._is_identifier, self._pairs):
            evidence = pair.evidence(old_rows, new_rows)
            is_declared = pair.new.names[0] == self._clues.id_column
            is_derived = self._is_derived(pair)
            if not is_derived:
                disagreement += evidence.disagreement
            if self._identifiers_have_stayed(pair):
                agreement += evidence.agreement * (ID_STRENGTH if is_declared else 1)
                has_same_identifier |= (evidence.agreement > 0) & (is_declared or not is_derived)
                has_other_identifier |= (evidence.disagreement > 0) & (not is_derived)
        # A text that is nearly the same bears out an identifier, though alone it proves nothing.
        is_borne_out = has_same_identifier & (contents.alike > 0)
        disagreement[is_borne_out] -= contents.alike[is_borne_out]
        scores = agreement - OUTWEIGH * disagreement

        enough_to_single_out = 0.99 * np.log(max(2, len(self._present)))
        has_content = (contents.agreement > 0) | is_borne_out
        is_enough = (scores > 0) & ((agreement >= enough_to_single_out) | (is_hinted & (disagreement == 0)))
        labels = self._clues.old_labels[old_rows]
        carries_label = is_hinted & (labels != "") & (labels == self._clues.new_labels[new_rows])
        is_enough |= carries_label & (contents.agreement >= enough_to_single_out)
        return agreement, scores, is_enough & has_content & ~has_other_identifier

    def _beat_their_rivals(self, old_rows: Array, new_rows: Array, ranks: Array) -> Array:
        """Say which pairs are clearly the best for both their rows. Identical rows are not rivals."""
        old_hashes, new_hashes = self.hashes
        wins = np.ones(len(ranks), dtype=bool)
        for rows, partners in ((old_rows, new_hashes[new_rows]), (new_rows, old_hashes[old_rows])):
            pairs = pd.DataFrame({"row": rows, "partner": partners, "rank": ranks})
            contends = (pairs["rank"] > pairs.groupby("row")["rank"].transform("max") - MARGIN).to_numpy()
            wins &= contends
            wins[contends] &= (pairs[contends].groupby("row")["partner"].transform("nunique") == 1).to_numpy()
        return wins


def _nearest_in_numbers(pairs: list[ColumnPair], old_rows: Array, new_rows: Array) -> tuple[Array, Array]:
    """Pair each new row with the three old ones nearest to it in these columns. Give places in the two lists."""
    old = np.nan_to_num(np.column_stack([pair.old.values[old_rows] for pair in pairs]))
    new = np.nan_to_num(np.column_stack([pair.new.values[new_rows] for pair in pairs]))
    spread = np.ptp(old, axis=0) + 1e-300
    # A value far outside the old ones would overflow when it is scaled.
    new = np.clip(new, -1e8 * spread + old[0], 1e8 * spread + old[0])
    count = min(3, len(old_rows))
    _, nearest = KDTree(old / spread).query(new / spread, count)
    return nearest.ravel(), np.repeat(np.arange(len(new_rows)), count)


def _hashes(pairs: list[ColumnPair]) -> tuple[Array, Array]:
    """Hash the old rows and the new ones, over these columns."""
    return row_hashes([pair.old.values for pair in pairs]), row_hashes([pair.new.values for pair in pairs])


def _paired_columns(old: Sketch, new: Sketch, present: Array) -> list[ColumnPair]:
    """Pair columns by name. Of the rest, pair those that hold the same values, as a renamed column does."""
    old_columns = {column.names: column for column in old.columns}
    new_names = {column.names for column in new.columns}
    lost = [column for column in old.columns if column.names not in new_names]
    pairs = []
    for column in new.columns:
        before = old_columns.get(column.names)
        if before is None:
            values = np.unique(column.values[~np.isnan(column.values)])
            shares = [np.isin(values, other.values).mean() for other in lost] if len(values) > 2 else []
            if max(shares, default=0) >= NEARLY_ALL:
                before = lost.pop(int(np.argmax(shares)))
        if before is not None:
            pairs.append(ColumnPair(before, column, present))
    return pairs
