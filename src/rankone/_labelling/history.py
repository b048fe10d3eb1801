"""What has been done to each row, and the rules by which that decides its label.

The journal only ever grows. A row's state is worked out from the entries about it that have not been undone, so
taking back one person's step leaves everybody else's in force.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import NamedTuple

from rankone._tables.marks import DRAWN, PENDING, RANDOM, SKIPPED, WEIGHTED, parse_mark


class Act(StrEnum):
    """What an entry does to its row. The names are part of the journal's format."""

    # A label given without sight of anyone else's: as the row's first, or as the second reading that it was owed.
    ANSWER = "answer"
    SECOND = "second"
    # The same from a batch, which may be older than the person's own answer, and so does not replace even that.
    BATCH = "batch"
    # A label given in sight of the one that it replaces. A review also ends any disagreement.
    CHANGE = "change"
    REVIEW = "review"
    # More of a run's results, beside those that it has.
    ADD = "add"
    SKIP = "skip"
    # The row's label or skip is taken off, so that it is asked for again.
    CLEAR = "clear"
    # A class is renamed or merged. The value is a JSON list of the old spelling and the new.
    RENAME = "rename"
    # An identical row's label.
    COPY = "copy"
    # The file's cell was found changed: on purpose; back to what it held before an answer; or while an answer waited.
    EDIT = "edit"
    LOSS = "loss"
    CLASH = "clash"
    # The file's cell cannot hold the answer.
    REFUSAL = "refusal"
    # What becomes of an answer that is not in the table. The value of a guess is the row that this one may now be.
    RESTORE = "restore"
    DISMISS = "dismiss"
    GUESS = "guess"
    # The file's cell now holds this label, or these marks, because rankone wrote them.
    SAVED = "saved"
    SAVED_MARK = "saved mark"
    # The file's marks were found changed, or the ones that were lost so are put back.
    MARK = "mark"
    RESTORE_MARK = "restore mark"
    # The row joins the random sample, with the chance that is the value, or leaves it.
    DRAW = "draw"
    UNDRAW = "undraw"
    # The same, for a row that a draw with no weights would not have held.
    DRAW_WEIGHTED = "draw weighted"
    # The row went out in a batch, under the number that is the value.
    SEND = "send"


ANSWERS = frozenset({Act.ANSWER, Act.SECOND, Act.BATCH, Act.CHANGE, Act.REVIEW, Act.ADD})
# All that a person can do to a row's label.
DECISIONS = ANSWERS | {Act.SKIP, Act.CLEAR}


class Entry(NamedTuple):
    """One row's part in a step. Entries are numbered in the order in which they were made."""

    number: int
    step: int
    row: int
    act: Act
    value: str
    person: str
    at: float
    note: str


def with_renames(entries: Iterable[Entry]) -> list[Entry]:
    """Give a row's entries with each label under the name that its class now has."""
    renamed: list[Entry] = []
    for entry in entries:
        if entry.act == Act.RENAME:
            old, new = json.loads(entry.value)
            renamed = [earlier._replace(value=new) if earlier.value == old else earlier for earlier in renamed]
        else:
            renamed.append(entry)
    return renamed


def moment(step: int, number: int = 0) -> int:
    """Place an entry, or the start of a step, in the order of events. Only the order of these numbers has a meaning."""
    return (step << 32) + number


def person_key(name: str) -> str:
    """Reduce a person's name to the form in which names are compared."""
    return name.casefold()


@dataclass
class RowState:
    """What a row's entries add up to.

    The `label` comes from the entry `source`. The file's cell holds `filed`; while those differ, the label is waiting.
    `opinions` are other people's answers, which no review has settled. An answer that the file has dropped is `lost`.
    `readers` have answered or skipped the row, and `blind_pair` is its label and the second reading of it.
    The label was `asked_at` a step: that of its answer, or for a batch, the one that it was `sent_at`.
    If a run's results came bit by bit, `built_from` has the entries that set its label before `source` did.
    """

    label: str = ""
    source: Entry | None = None
    filed: str = ""
    marks: int = 0
    filed_marks: int = 0
    opinions: list[Entry] = field(default_factory=list)
    lost: Entry | None = None
    loss: Entry | None = None
    lost_marks: Entry | None = None
    is_dismissed: bool = False
    guess: int | None = None
    readers: set[str] = field(default_factory=set)
    blind_pair: tuple[str, str] | None = None
    skip: Entry | None = None
    labelled_at: int = 0
    sent_at: int = 0
    asked_at: int = 0
    built_from: tuple[Entry, ...] = ()

    @classmethod
    def after(cls, entries: Iterable[Entry]) -> "RowState":
        """Work out a row's state from its entries, oldest first."""
        state = cls()
        for entry in entries:
            if entry.act in ANSWERS:
                state._apply_answer(entry)
            elif entry.act == Act.SEND:
                state.sent_at = entry.step
            elif entry.act in (Act.EDIT, Act.LOSS, Act.CLASH, Act.REFUSAL):
                state._apply_file_change(entry)
            else:
                state._apply_other(entry)
        return state

    @property
    def answer(self) -> Entry | None:
        """The entry that gave the label, if a person gave it through rankone."""
        return self.source if self.source and self.source.act in ANSWERS else None

    @property
    def is_copied(self) -> bool:
        return self.source is not None and self.source.act == Act.COPY

    def yields_to(self, person: str) -> bool:
        """Say whether this person's answer becomes the label, with no need to overrule anyone."""
        people = {person_key(entry.person) for entry in (*self.built_from, self.answer) if entry}
        is_theirs = self.answer is not None and people == {person_key(person)}
        return not self.label or self.is_copied or is_theirs

    def _set_label(self, entry: Entry) -> None:
        if not self.label:
            # Labels that were found in the file together have no order among them.
            self.labelled_at = self.labelled_at or moment(entry.step, entry.number if entry.person else 0)
        builds_on = entry.act == Act.ADD or (entry.act == Act.CHANGE and self.built_from)
        self.built_from = (*self.built_from, self.source) if builds_on and self.source else ()
        self.label = entry.value
        self.source = entry
        self.asked_at = (self.sent_at if entry.act == Act.BATCH else 0) or entry.step

    def _keep_as_opinion(self, answer: Entry | None) -> None:
        if answer and answer not in self.opinions:
            self.opinions.append(answer)

    def _drop_opinions_of(self, person: str) -> None:
        self.opinions = [opinion for opinion in self.opinions if person_key(opinion.person) != person]

    def _apply_answer(self, entry: Entry) -> None:
        """Make an answer the row's label, or keep it as an opinion if it may not replace the label that is there."""
        person = person_key(entry.person)
        self.readers.add(person)
        self.is_dismissed = False
        is_late_batch = entry.act == Act.BATCH and self.label and not self.is_copied
        is_answered_by_another = entry.act in (Act.ANSWER, Act.SECOND) and not self.yields_to(person)
        if is_late_batch or is_answered_by_another:
            if entry.act == Act.SECOND and self.blind_pair is None:
                self.blind_pair = self.label, entry.value
            if not is_late_batch:
                self._drop_opinions_of(person)
            self._keep_as_opinion(entry)
            return
        # Only a review ends a disagreement.
        if self.opinions and entry.act in (Act.CHANGE, Act.ADD):
            self._keep_as_opinion(self.answer)
        self._keep_as_opinion(self.lost)
        self.lost = None
        if entry.act != Act.BATCH:
            self._drop_opinions_of(person)
        if entry.act == Act.REVIEW:
            self.opinions.clear()
        self.marks &= ~(SKIPPED | PENDING)
        self._set_label(entry)

    def _apply_file_change(self, entry: Entry) -> None:
        """Take the label that the file's cell holds, and keep track of any answer that this displaces."""
        if entry.act == Act.CLASH:
            self._keep_as_opinion(self.answer)
        elif entry.act == Act.EDIT:
            if entry.value:
                self._keep_as_opinion(self.lost)
                self.lost = None
        elif self.answer:
            self._keep_as_opinion(self.lost)
            self.lost = self.answer
            self.loss = entry
        self.filed = entry.value
        self._set_label(entry)

    def _rename(self, old: str, new: str) -> None:
        def renamed(entry: Entry) -> Entry:
            return entry._replace(value=new) if entry.value == old else entry

        self.label = new if self.label == old else self.label
        self.source = self.source and renamed(self.source)
        self.lost = self.lost and renamed(self.lost)
        self.opinions = list(map(renamed, self.opinions))
        if self.blind_pair:
            first, second = (new if label == old else label for label in self.blind_pair)
            self.blind_pair = first, second

    def _apply_other(self, entry: Entry) -> None:
        """Apply an entry that is neither an answer nor a change to the label in the file."""
        match entry.act:
            case Act.SKIP:
                self.readers.add(person_key(entry.person))
                if not self.label:
                    self.marks = (self.marks & ~PENDING) | SKIPPED
                    self.skip = entry
            case Act.CLEAR:
                self.label = ""
                self.source = None
                self.marks &= ~SKIPPED
                self.readers.clear()
                self.opinions.clear()
            case Act.RENAME:
                self._rename(*json.loads(entry.value))
            case Act.COPY if not self.label or self.is_copied:
                self._set_label(entry)
            case Act.RESTORE if self.lost:
                self._set_label(self.lost)
                self.lost = None
            case Act.DISMISS:
                # An opinion that differs from a lost answer is a matter of its own.
                self.opinions = [opinion for opinion in self.opinions if self.lost and opinion.value != self.lost.value]
                self.lost = None
                self.is_dismissed = True
            case Act.GUESS:
                self.guess = int(entry.value)
            case Act.SAVED:
                self.filed = entry.value
            case Act.SAVED_MARK:
                self.filed_marks = parse_mark(entry.value)
            case Act.MARK:
                found = parse_mark(entry.value)
                erased = self.filed_marks & ~found
                added = found & ~self.filed_marks
                self.lost_marks = entry._replace(value=str(erased)) if erased else None
                # Marks that still wait for the file stay.
                self.marks = (self.marks & ~erased) | added
                self.filed_marks = found
            case Act.RESTORE_MARK if self.lost_marks:
                self.marks |= int(self.lost_marks.value)
                self.lost_marks = None
            case Act.DRAW:
                self.marks = self.marks & ~DRAWN | RANDOM
            case Act.DRAW_WEIGHTED:
                self.marks = self.marks & ~DRAWN | WEIGHTED
            case Act.UNDRAW:
                self.marks &= ~DRAWN
