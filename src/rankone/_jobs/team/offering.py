"""Which rows a person is given next. Python, the page, the terminal and batches all get theirs here."""

import time
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from rankone._aims.base import Drawing
from rankone._aims.optimise import Optimise
from rankone._core import progress
from rankone._core.messages import naming
from rankone._core.types import Array
from rankone._jobs.team.project import Project
from rankone._labelling.history import person_key
from rankone._labelling.leases import Lease, Seat
from rankone._labelling.snapshot import Snapshot
from rankone._picking.picks import Picks, Rating, Reason, Shown, describe_pick

# A holder is idle after so long for each row that they hold, or once the asker has answered so many for each.
IDLE_SECONDS = 120.0
IDLE_ANSWERS = 3


class Offer(NamedTuple):
    """A row's id, why it is asked for, and the model's rating if that is why."""

    row: int
    reason: Reason
    rating: Rating


def offer(project: Project, seat: Seat, count: int, *, leases: bool, seconds: bool = True) -> list[Offer]:
    """Choose up to `count` rows that nobody has. If it `leases` them, they are the seat's until answered.

    Rows that this person owes a second reading come first, if `seconds` are wanted.
    """
    with naming(project.path), progress.stage("Choosing rows"):
        return _Handout(project, seat, count, project.seed, leases=leases).fill(None, seconds=seconds)


def offer_new(project: Project, seat: Seat, count: int, *, leases: bool) -> list[Offer]:
    """Add up to `count` runs of the space to the table, and offer them. Its open rows count as under way."""
    store = project.store
    with naming(project.path), progress.stage("Choosing runs"):
        store.follow_space_file(project.pool)
        aim = project.aim()
        assert isinstance(aim, Optimise)
        proposals = aim.propose(project.pool(aim.snapshot), count, project.seed, project.notes)
        rows = store.add_rows([cells for cells, _ in proposals])
        if leases:
            store.lease(seat, rows)
    return [Offer(row, Reason.CHOSEN, rating) for row, (_, rating) in zip(rows, proposals, strict=True)]


def offer_sample(project: Project, seat: Seat, count: int) -> list[Offer]:
    """Lease `count` rows of the random sample, which is enlarged if it has too few that are free."""
    with naming(project.path):
        project.store.draw(seat, count, project.seed)
        return _Handout(project, seat, count, project.seed, leases=True).fill_from_sample()


def offer_one(
    project: Project, seat: Seat, *, turn: int = 0, ranking: Mapping[int, Rating] | None = None
) -> Offer | None:
    """Give a screen its row: the one that it has, or a new one. A `ranking` by id saves the wait for a model."""
    store = project.store
    aim = project.aim()
    snapshot = aim.snapshot
    held = [lease.row for lease in store.leases() if lease.holder == seat.holder]
    is_due = snapshot.is_due_for(seat.person)
    for row in held:
        position = snapshot.layout.position_of(row)
        if position is not None and (snapshot.is_open[position] or is_due[position]) and store.lease(seat, [row]):
            return Offer(row, aim.reason_for(position, seat.person), Rating())
    if held:
        store.release(seat)
    offers = _Handout(project, seat, 1, project.seed + turn, leases=True).fill(ranking, seconds=True)
    return offers[0] if offers else None


def offer_again(project: Project, seat: Seat, row: int) -> Offer | None:
    """Give a screen back the row whose answer it has just undone, if that still needs one."""
    project.store.release(seat)
    if not project.store.lease(seat, [row]):
        return None
    aim = project.aim()
    position = aim.snapshot.layout.position_of(row)
    return None if position is None else Offer(row, aim.reason_for(position, seat.person), Rating())


def rank_ahead(project: Project, count: int, turn: int) -> dict[int, Rating]:
    """Rank the rows that nobody has or is owed, for `offer_one` to hand out later. Each `turn` has another seed."""
    aim = project.aim()
    snapshot = aim.snapshot
    now = time.time()
    is_out = _mask(snapshot, [lease.row for lease in project.store.leases() if lease.until > now])
    is_out[aim.owed] = True
    is_out[snapshot.missing] = True
    ratings = aim.rank(project.pool(snapshot), is_out, count, project.seed + turn, project.notes)
    return {int(snapshot.ids[position]): rating for position, rating in ratings.items()}


def as_picks(project: Project, offers: list[Offer], person: str) -> Picks:
    """Describe the rows that a person is offered. Their cells lack any label that is not theirs to see.

    They also lack the guesses, unless every row was chosen.
    """
    aim = project.aim()
    snapshot = aim.snapshot
    pool = project.pool(snapshot)
    offers = [offer for offer in offers if snapshot.layout.position_of(offer.row) is not None]
    positions = snapshot.layout.positions_of([offer.row for offer in offers])
    table = snapshot.seen_by(person).table
    hidden = snapshot.swaying_columns if any(offer.reason != Reason.CHOSEN for offer in offers) else []
    places = {name: place for name, place in table.places.items() if name not in hidden}
    table = replace(table, frame=table.frame.iloc[positions].drop(columns=hidden), places=places)
    rows = zip(snapshot.numbers[positions].tolist(), project.first_positions(snapshot)[positions].tolist(), strict=True)
    shown = Shown(pool.used_names, pool.prose_names)
    return Picks(
        target=snapshot.target.name,
        aim=snapshot.setup.aim_name,
        id_column=pool.asking.id_column,
        labelled=snapshot.counts.n_labelled,
        unlabelled=snapshot.counts.n_open,
        rows=[
            describe_pick(table, number, position, offer.reason, offer.rating, shown, pool.asking)
            for (number, position), offer in zip(rows, offers, strict=True)
        ],
        recall=aim.progress.recall,
        has_enough=aim.has_enough(pool),
        notes=list(project.standing_notes(snapshot)),
        table=table,
        row_offset=table.row_offset,
    )


class _Handout:
    """One request for rows, filled from each source in turn. Someone else may take a row first, at any moment."""

    def __init__(self, project: Project, seat: Seat, count: int, seed: int, *, leases: bool) -> None:
        self._project = project
        self._store = project.store
        self._seat = seat
        self._count = count
        self._seed = seed
        self._leases = leases
        self._ratings: dict[int, Rating] = {}
        if leases and not self._store.is_lasting:
            self._store.begin()
        self._aim = project.aim()
        now = time.time()
        held = self._store.leases()
        self._others = [lease for lease in held if lease.keeps_out(seat, now)]
        self._out = {lease.row for lease in held if lease.is_out_for(seat, now)}
        # A row whose answer only needs to be put back is asked for last of all.
        snapshot = self._snapshot
        missing = [position for position in snapshot.missing if snapshot.is_open[position]]
        self._missing = [row for row in snapshot.ids[missing].tolist() if row not in self._out]
        self._out.update(self._missing)

    def fill(self, ranking: Mapping[int, Rating] | None, *, seconds: bool) -> list[Offer]:
        is_due = self._snapshot.is_due_for(self._seat.person) & seconds
        self._take(np.flatnonzero(is_due))
        self._take(self._aim.owed)
        self._take_from_idle(self._aim.holding_up)
        self._take_new_draws()
        if ranking is None:
            self._take_ranked()
        else:
            self._take_best_of(ranking)
        is_wanted = self._aim.is_wanted & ~self._snapshot.is_pending
        if self._lacking and not (is_wanted & ~_mask(self._snapshot, self._out)).any():
            self._take_missing()
            self._take_from_idle(np.flatnonzero(is_wanted))
        return self._offers()

    def fill_from_sample(self) -> list[Offer]:
        self._out.difference_update(self._missing)
        self._take(self._snapshot.sample_waiting)
        return self._offers()

    @property
    def _snapshot(self) -> Snapshot:
        return self._aim.snapshot

    @property
    def _lacking(self) -> int:
        return self._count - len(self._ratings)

    def _offers(self) -> list[Offer]:
        offers = []
        for row, rating in self._ratings.items():
            if (position := self._snapshot.layout.position_of(row)) is not None:
                reason = self._aim.reason_for(position, self._seat.person)
                offers.append(Offer(row, reason, rating if reason == Reason.CHOSEN else Rating()))
        return offers

    def _take(self, positions: Array, ratings: Mapping[int, Rating] | None = None, *, over: Iterable[int] = ()) -> None:
        """Take the first of these rows that are free, and any of those that may be taken `over`."""
        if not self._lacking:
            return
        over = set(over)
        positions = positions[~self._snapshot.is_pending[positions]]
        out = self._out - over
        free = [row for row in dict.fromkeys(self._snapshot.ids[positions].tolist()) if row not in out]
        while self._lacking and free:
            wanted = free[: self._lacking]
            free = free[self._lacking :]
            self._out.update(wanted)
            for row in self._store.lease(self._seat, wanted, over=over) if self._leases else wanted:
                self._ratings[row] = (ratings or {}).get(row, Rating())

    def _take_new_draws(self) -> None:
        if not self._lacking:
            return
        unleased = self._missing + ([] if self._leases else list(self._ratings))
        project = self._project
        drawing = Drawing(self._store, self._seat, project.seed, partial(project.pool, self._snapshot))
        drawn = self._aim.draw(drawing, self._lacking, passing_over=unleased)
        if drawn:
            self._aim = self._project.aim()
            positions = self._snapshot.layout.positions_of(drawn)
            self._take(positions[positions >= 0])

    def _take_ranked(self) -> None:
        snapshot = self._snapshot
        while self._lacking:
            pool = self._project.pool(snapshot)
            best = self._aim.rank(pool, _mask(snapshot, self._out), self._lacking, self._seed, self._project.notes)
            is_last = len(best) < self._lacking
            self._take_best_of({int(snapshot.ids[position]): rating for position, rating in best.items()})
            if is_last:
                return

    def _take_best_of(self, ranking: Mapping[int, Rating]) -> None:
        positions = self._snapshot.layout.positions_of(list(ranking))
        positions = positions[positions >= 0]
        self._take(positions[self._aim.is_wanted[positions]], ranking)

    def _take_missing(self) -> None:
        self._out.difference_update(self._missing)
        positions = self._snapshot.layout.positions_of(self._missing)
        self._take(positions[positions >= 0])

    def _take_from_idle(self, positions: Array) -> None:
        """Take these rows from people who have left them, so that one who walks away holds up nobody."""
        if not self._lacking or not self._others or len(positions) == 0:
            return
        rows = set(self._snapshot.ids[positions].tolist()) - self._ratings.keys()
        n_held = Counter(lease.holder for lease in self._others)
        idle = [lease.row for lease in self._others if lease.row in rows and self._is_idle(lease, n_held[lease.holder])]
        self._take(self._snapshot.layout.positions_of(idle), over=idle)

    def _is_idle(self, lease: Lease, n_held: int) -> bool:
        if lease.is_batch:
            return False
        active_at = lease.since
        if person_key(lease.person) != person_key(self._seat.person):
            active_at = max(active_at, self._store.last_active(lease.person))
        is_late = time.time() - active_at > IDLE_SECONDS * n_held
        return is_late or self._store.n_answered_since(self._seat.person, active_at) >= IDLE_ANSWERS * n_held


def _mask(snapshot: Snapshot, rows: Iterable[int]) -> Array:
    positions = snapshot.layout.positions_of(list(rows))
    is_among = np.zeros(len(snapshot.ids), dtype=bool)
    is_among[positions[positions >= 0]] = True
    return is_among
