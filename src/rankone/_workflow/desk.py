"""People at work on one file: who gets which row, and what becomes of an answer. The page and the terminal share it."""

import difflib
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from rankone._messages import InputError, OptionError
from rankone._tables.cells import as_shown, tidy
from rankone._tables.dropdown import dropdown
from rankone._tables.editors.base import UnwritableError
from rankone._tables.encoder import text_names
from rankone._tables.journal import CONFLICT, SAVED, SECOND, WAITING, Entry, Lease, Step
from rankone._tables.marks import PENDING, RANDOM, SKIPPED, marks_column
from rankone._tables.numbers import is_number
from rankone._tables.row_keys import cell_text
from rankone._types import Array
from rankone._workflow.agreement import answers_by_row
from rankone._workflow.answers import as_cell, class_spellings, label_key
from rankone._workflow.campaign import Campaign
from rankone._workflow.class_search import Search
from rankone._workflow.leases import SITTING_SECONDS, grant, last_pick, live_leases
from rankone._workflow.ledger import ConflictError, Ledger
from rankone._workflow.picks import Pick
from rankone._workflow.table_file import TableFile

_SHORT_ANSWERS = {"y": "yes", "n": "no"}
_OPPOSITES = {
    "yes": "no",
    "y": "n",
    "1": "0",
    "true": "false",
    "relevant": "irrelevant",
    "include": "exclude",
    "included": "excluded",
}


class NewClassError(InputError):
    """A `label` that is no class yet, and perhaps a slip for the `nearest` one."""


@dataclass(frozen=True)
class Task:
    """A row to answer. It is blind if it is of the random sample, or `is_second` to someone else's answer."""

    position: int
    is_random: bool
    is_second: bool


def listed(classes: Sequence[str] | None) -> list[str]:
    """Given one by one, or as one list with commas."""
    return list(filter(None, map(tidy, classes[0].split(",") if classes and len(classes) == 1 else classes or ())))


class Desk:
    """A lease's `holder` is one person's one screen. A share `double` of the rows is labelled twice."""

    campaign: Campaign
    ledger: Ledger
    file: TableFile
    declared: list[str]
    _target: str
    _double: float

    def __init__(self, campaign: Campaign, classes: Sequence[str] = (), double: float = 0.0) -> None:
        if not 0 <= double <= 1:
            raise OptionError("double", "{option} is a share, such as 0.1; got {value!r}.", value=double)
        self.campaign, self.ledger, self._double = campaign, campaign._ledger, double
        assert self.ledger.file is not None
        self.file, self._target = self.ledger.file, self.ledger.target.name
        self.declared = list(classes) or (
            [] if self.ledger.target.is_numeric else dropdown(self.ledger.table, self._target)
        )
        if strays := [own for own in self.declared if not label_key(self.ledger, own)]:
            raise OptionError(
                "classes", "In {option}, {name!r} would read as no label. Give {missing=:''} too.", name=strays[0]
            )

    @property
    def search(self) -> Search | None:
        return self.campaign._search

    @property
    def annotator(self) -> str:
        """Whoever opened the desk."""
        return self.campaign._annotator

    @property
    def seeks_best(self) -> bool:
        return bool(self.campaign._asking.aim)

    @property
    def text_columns(self) -> Collection[str]:
        return text_names(self.campaign._features.encoder.columns_)

    def picks(self, count: int, turn: int) -> list[Pick]:
        """Each `turn` has its own random draws."""
        return self.campaign._picks(count, self.campaign._seed + turn).rows

    def draw(self, count: int) -> None:
        """Mark rows as the random sample."""
        self.campaign._draw(count)

    def classes(self) -> dict[str, str]:
        """Each class's spelling by its key: those declared, or a search's own and its opposite; then the rest."""
        names, used = [*self.declared], class_spellings(self.ledger)
        if self.search and not names:
            sought = str(self.search.label)
            is_alone = not used.keys() - {label_key(self.ledger, sought)}
            names = [sought, *([_OPPOSITES.get(sought.casefold(), "other")] if is_alone else [])]
        return {(key := label_key(self.ledger, name)): used.get(key, name) for name in names} | dict(
            sorted(used.items())
        )

    def label_of(self, position: int) -> str:
        cell = self.ledger.table.cell(self._number(position), self._target)
        return cell_text(cell) if self.ledger.target.labelled[position] else ""

    def take(self, person: str, holder: str, candidates: Iterable[int]) -> Task | None:
        """The holder's own row; else one to check, one that is owed an answer, or the first free candidate."""
        ledger = self.ledger
        with ledger.editing():
            leases = live_leases(ledger)
            is_open = ~ledger.target.labelled & ~ledger.has_mark(SKIPPED) & (self.file.numbers >= 0)
            for position, lease in leases:
                if lease.holder == holder and (ledger.target.labelled if lease.is_second else is_open)[position]:
                    return self._task(position, lease)
            ledger.journal.release(holder=holder)
            is_free = np.ones(len(is_open), dtype=bool)
            is_free[
                [
                    position
                    for position, lease in leases
                    if lease.holder != holder and (is_open[position] or lease.is_second)
                ]
            ] = False
            if (second := next((own for own in self.due_twice(person) if is_free[own]), None)) is not None:
                return self._task(second, grant(ledger, second, holder, SITTING_SECONDS, is_second=True))
            is_free &= is_open & ~ledger.has_mark(PENDING)
            if len(owed := self._owed(is_free)):
                return self._task(int(owed[0]), grant(ledger, int(owed[0]), holder, SITTING_SECONDS))
            if (chosen := next((own for own in candidates if is_free[own]), None)) is None:
                return None
            pick = last_pick(ledger) + 1 if self.search else 0
            return self._task(chosen, grant(ledger, chosen, holder, SITTING_SECONDS, pick))

    def _owed(self, is_free: Array) -> Array:
        """The random sample, or else a search's earlier picks."""
        if len(sampled := np.flatnonzero(is_free & self.ledger.has_mark(RANDOM))) or not self.search:
            return sampled
        order = self.search.progress().order
        return (picked := np.flatnonzero(is_free & (order > 0)))[np.argsort(order[picked])]

    def due_twice(self, person: str) -> list[int]:
        """The rows that someone else has labelled, and whose hash puts them in the share that is labelled twice."""
        if not self._double:
            return []
        is_drawn = f"content < '{min(int(self._double * 16**8), 16**8 - 1):08x}{'z' if self._double == 1 else ''}'"
        return [
            position
            for position, entries in answers_by_row(self.ledger, is_drawn).items()
            if self.ledger.target.labelled[position]
            and all(
                own.kind == "label" and own.state in (WAITING, SAVED) and not _same(own.annotator, person)
                for own in entries
            )
        ]

    def _task(self, position: int, lease: Lease) -> Task:
        return Task(position, self.ledger.marks.states[position] == RANDOM, bool(lease.is_second))

    def answer(
        self, by: Step, holder: str, position: int, label: str | None, *, seen: str = "", is_confirmed: bool = False
    ) -> bool:
        """A `label` of None skips the row. If its label is no longer the one `seen`, this is only an opinion: False."""
        ledger, cell = self.ledger, (self._number(position), self._target)
        with ledger.editing():
            text = "" if label is None else self.as_cell(label, is_confirmed=is_confirmed)
            key, current = self.file.keys[position], self.label_of(position)
            lease = next(
                (own for own in ledger.journal.leases() if own.holder == holder and own.content == key.content), None
            )
            if lease:
                ledger.journal.release(content=key.content)
            if (lease and lease.is_second) or label_key(self.ledger, current) != label_key(self.ledger, seen):
                # A skipped second look counts as given, and is no opinion.
                state = SECOND if lease and lease.is_second and text and current else CONFLICT
                ledger.journal.record(
                    by._replace(kind="label" if text else "skip"), [(key, cell[1], text or current, current)], state
                )
                return bool(lease and lease.is_second) or label_key(self.ledger, current) == label_key(
                    self.ledger, text
                )
            ledger.overrule(cell)
            if label is None:
                ledger.write({(cell[0], marks_column(ledger.table)): SKIPPED}, by._replace(kind="skip"))
            else:
                is_pick = lease and lease.pick and self.search
                ledger.write({cell: text, **(self.search.mark(position, lease.pick) if is_pick else {})}, by)  # type: ignore[union-attr]
        return True

    def as_cell(self, label: str, *, is_confirmed: bool) -> str:
        classes = self.classes()
        text = str(as_cell(self.ledger, label, classes))
        if self.ledger.target.is_numeric or is_confirmed or label_key(self.ledger, text) in classes:
            return text
        if (meant := _SHORT_ANSWERS.get(label_key(self.ledger, text), "")) in classes:
            return classes[meant]
        # Until numbers are many, it is not known whether they are classes or amounts.
        if (
            not self.declared
            and not self.campaign._asking.settings.is_firm
            and all(map(is_number, [text, *classes.values()]))
        ):
            return text
        close = difflib.get_close_matches(label_key(self.ledger, text), list(classes), 1, 0.75)
        template = "{label!r} is not one of the classes." + (" Did you mean {nearest!r}?" if close else "")
        raise NewClassError(template, label=text, nearest=classes[close[0]] if close else None)

    def undo(self, person: str, holder: str) -> tuple[Task, Entry]:
        """Take back this person's last answer, from any sitting. Its row is theirs again."""
        ledger = self.ledger
        with ledger.editing():
            own = [
                entry
                for entry in ledger.journal.entries("NOT undone AND kind IN ('label', 'skip', 'review')")
                if _same(entry.annotator, person)
            ]
            if not (entries := [entry for entry in own if entry.step == own[-1].step]):
                raise UnwritableError("There is nothing to undo.")
            ledger.journal.mark_undone(entries[0].step)
            cells = [
                (self.file.keys.position(entry.key), entry) for entry in entries if entry.state in (WAITING, SAVED)
            ]
            position, is_second = self.file.keys.position(entries[0].key), entries[0].state == SECOND
            is_own = position is not None and all(
                at is not None and cell_text(ledger.table.cell(self._number(at), entry.name)) == cell_text(entry.value)
                for at, entry in cells
            )
            if position is not None and is_own:
                pick = int(ledger.marks.numbers[position]) * any(entry.name != self._target for _, entry in cells)
                step: dict[tuple[int, str], Any] = {
                    (self._number(at), entry.name): entry.previous or None for at, entry in cells if at is not None
                }
                ledger.overrule(*step)
                if step:
                    ledger.write(step, Step("undo", person))
                ledger.journal.release(holder=holder)
                return self._task(
                    position, grant(ledger, position, holder, SITTING_SECONDS, pick, is_second=is_second)
                ), entries[0]
        raise ConflictError("Someone has changed that answer since, so it stays.", rows=[])

    def leave(self, holder: str) -> None:
        if any(own.holder == holder for own in self.ledger.journal.leases()):
            self.ledger.journal.release(holder=holder)

    def _number(self, position: int) -> int:
        return int(self.ledger.table.frame.index[position])

    def cells(self, position: int) -> list[tuple[str, str]]:
        """A row to be read: its id, then text and whatever else the model does not use, then the rest."""
        table, asking, used = (
            self.ledger.table,
            self.campaign._asking,
            set(self.campaign._features.encoder.source_columns()),
        )
        names = [name for name in table.places if name not in (self._target, marks_column(table))]
        names.sort(key=lambda name: (name != asking.id_column, name in used))
        return [(name, as_shown(table.cell(self._number(position), name))) for name in names]


def _same(one: str, other: str) -> bool:
    return one.casefold() == other.casefold()
