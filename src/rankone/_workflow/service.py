"""A desk that answers at once, while threads behind it pick rows, save the file, and take stock."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from rankone._messages import Message
from rankone._workflow.campaign import Campaign
from rankone._workflow.desk import Desk, Task
from rankone._workflow.picks import Pick

# Enough picks for everyone to take a few while the next ones are worked out.
FEWEST_PICKS, PICKS_A_PERSON, MOST_PICKS = 4, 4, 60
# Saving rests for this many times as long as it took.
REST, LEAST_REST = 50.0, 0.5
ACTIVE_SECONDS, PATIENCE = 120.0, 20.0


class Service:
    """`open_desk` reads the table afresh, as is needed when rows have been added to it."""

    def __init__(self, open_desk: Callable[[], Desk]) -> None:
        self._open_desk, self.desk = open_desk, self._ready(open_desk())
        self.picks: dict[int, Pick] = {}
        # What was known of each row as it was handed out.
        self.shown: dict[int, Pick] = {}
        self.trouble: object = None
        self._changed, self._is_over = threading.Condition(), threading.Event()
        # The number of changes so far, and how many of them the picks allow for.
        self._version, self._picked, self._people = 0, -1, dict[str, float]()
        self._modelling = threading.Lock()
        self._made: dict[str, tuple[Any, Any, float]] = {}
        self._making = threading.Lock()

    @staticmethod
    def _ready(desk: Desk) -> Desk:
        with desk.ledger.editing():
            desk.file.keys.position(("", None))
        desk.ledger.defers = True
        return desk

    @contextmanager
    def running(self) -> Iterator[None]:
        """When it ends, the file has every answer, unless the ledger's `trouble` says why not."""
        self._pick()
        picker, saver = (threading.Thread(target=own, daemon=True) for own in (self._keep_picking, self._keep_saving))
        picker.start()
        saver.start()
        try:
            yield
        finally:
            self._is_over.set()
            self.touch()
            saver.join()
            self.desk.ledger.save()
            for holder in self._people:
                self.desk.leave(holder)
            picker.join()

    def touch(self) -> int:
        with self._changed:
            self._version += 1
            self._changed.notify_all()
            return self._version

    def take(self, person: str) -> tuple[Desk, Task | None]:
        """It waits for new picks only if all the old ones are gone. None means that no row is left."""
        self._people[holder := person.casefold()] = time.monotonic()
        while True:
            with self._changed:
                desk, picks = self.desk, self.picks
            task, version = desk.take(person, holder, picks), self.touch()
            if task:
                self.shown |= {task.position: picks[task.position]} if task.position in picks else {}
                return desk, task
            with self._changed:
                if not self._changed.wait_for(lambda: self._picked >= version, PATIENCE):  # noqa: B023
                    raise TimeoutError(self.trouble or "The next rows are still being chosen.")
                if not self.picks:
                    return desk, None

    def _pick(self) -> None:
        with self._changed:
            version, desk = self._version, self.desk
        n_people = sum(time.monotonic() - own < ACTIVE_SECONDS for own in list(self._people.values()))
        with self._modelling:
            campaign = desk.campaign._frozen()
            # A desk hands out these itself.
            count = min(max(FEWEST_PICKS, PICKS_A_PERSON * n_people), MOST_PICKS) + len(campaign._ledger.counts.waiting)
            picks = campaign._picks(count, campaign._seed + version).rows
        with self._changed:
            if desk is self.desk:
                self.picks, self._picked = {pick.position: pick for pick in picks}, version
                self._changed.notify_all()

    def _keep_picking(self) -> None:
        while not self._is_over.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._version > self._picked or self._is_over.is_set())
            if not self._is_over.is_set() and not self._attempt(self._pick):
                self._is_over.wait(1.0)

    def _keep_saving(self) -> None:
        rest = LEAST_REST
        while not self._is_over.wait(rest):
            start = time.monotonic()
            self._attempt(self._save)
            rest = min(30.0, max(LEAST_REST, REST * (time.monotonic() - start)))

    def _save(self) -> None:
        ledger, before = self.desk.ledger, self.desk.ledger.table
        ledger.refresh()
        ledger.save(trusts_times=True)
        if self.desk.file.n_added:
            desk = self._ready(self._open_desk())
            with self._changed:
                self.desk, self.picks, self.shown = desk, {}, {}
        if self.desk.ledger.table is not before:
            self.touch()

    def _attempt(self, task: Callable[[], None]) -> bool:
        """A thread must outlive a failure, such as a file that a spreadsheet has half written."""
        try:
            task()
        except Exception as error:
            self.trouble = error if isinstance(error, Message) else Message("{cause}", cause=error)
            return False
        self.trouble = None
        return True

    def made(self, name: str, make: Callable[[Campaign], Any], *, may_be_old: bool = False) -> Any:
        """What `make` gives for the labels so far. If it `may_be_old`, it is not made again until it has rested."""
        with self._making:
            campaign = self.desk.campaign._frozen()
            state = campaign._ledger.table, campaign._ledger.journal.last_step()
            old, value, rested = self._made.get(name, ((None, 0), None, 0.0))
            if (old[0] is not state[0] or old[1] != state[1]) and not (may_be_old and time.monotonic() < rested):
                start = time.monotonic()
                # The best run's chances come from the model that picks.
                with self._modelling if campaign._asking.aim else threading.Lock():
                    value = make(campaign)
                self.desk.campaign._fitted = campaign._fitted
                self._made[name] = state, value, time.monotonic() + min(30.0, 3 * (time.monotonic() - start))
            return value
