"""A person at a screen, who uses the same verbs as the page and the terminal."""

from pathlib import Path

from rankone._jobs.batches import take_back
from rankone._jobs.team.offering import offer_one
from rankone._jobs.team.project import Project
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer


class Person:
    """Rows are ids, which are positions until the table's rows change."""

    def __init__(self, name, path="t.csv", target="os", *, project=None, defers=False, **options):
        self.project = project or Project(path, target, options)
        self.store = self.project.store
        self.seat = Seat(name, f"{name}'s screen")
        if defers:
            self.store.defers = True

    def take(self):
        return offer_one(self.project, self.seat)

    def answer(self, row, label, *, seen=None):
        return self.store.answer(self.seat, [Answer(row, label, seen)], may_be_new=True)

    def settle(self, row, label):
        return self.store.answer(self.seat, [Answer(row, label, self.label(row))], settles=True, may_be_new=True)

    def undo(self):
        return self.store.undo(self.seat)

    def label(self, row):
        return self.store.snapshot().state(row).label

    def take_back(self, batch):
        return take_back(self.project, Path(batch), self.seat.person)
