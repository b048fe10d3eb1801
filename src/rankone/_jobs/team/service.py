"""A project that answers at once, while one thread behind it ranks rows and another saves the file."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from rankone._core.messages import Message
from rankone._jobs.team.offering import Offer, offer_one, rank_ahead
from rankone._jobs.team.project import Project
from rankone._labelling.history import person_key
from rankone._labelling.leases import Seat
from rankone._labelling.snapshot import Snapshot
from rankone._picking.picks import Rating

# Enough picks for everyone to take a few while the next ones are worked out.
FEWEST_PICKS = 4
PICKS_A_PERSON = 4
MOST_PICKS = 60
# Saving rests for this many times as long as it took.
REST_FACTOR = 50.0
LEAST_REST_SECONDS = 0.5
ACTIVE_SECONDS = 120.0


class _Cached(NamedTuple):
    snapshot: Snapshot
    value: Any
    stale_at: float


def as_message(error: Exception) -> Message:
    """Put any failure into words, without the system's number for it."""
    if isinstance(error, Message):
        return error
    if isinstance(error, OSError) and error.strerror:
        template = "{path} cannot be used now: {cause}." if error.filename else "{cause}."
        return Message(template, path=error.filename, cause=error.strerror)
    return Message("{cause}", cause=error)


def seat_of(person: str) -> Seat:
    """Give a person their place at the page, which is the same in every tab and after a restart."""
    return Seat(person, f"page: {person_key(person)}")


class Service:
    """`shown` has what the model said of each row as it was handed out, by its id."""

    def __init__(self, project: Project) -> None:
        self.project = project
        self.shown: dict[int, Rating] = {}
        self._troubles: dict[Callable[[], None], Message] = {}
        self._ranking: dict[int, Rating] = {}
        self._changed = threading.Condition()
        self._is_over = threading.Event()
        # The number of changes so far, and how many of them the ranking allows for.
        self._version = 0
        self._ranked = -1
        self._last_seen: dict[Seat, float] = {}
        self._at_grid: dict[str, Seat] = {}
        self._cache: dict[tuple[str, str], _Cached] = {}
        self._cache_locks: dict[str, threading.Lock] = {}
        # Answers go to the journal on disk at once, and to the table only when the saving thread runs.
        project.store.begin()
        project.store.defers = True

    @property
    def trouble(self) -> Message | None:
        """Why a thread's last task failed, if one did."""
        return next(iter(list(self._troubles.values())), None)

    @contextmanager
    def running(self) -> Iterator[None]:
        """Run the threads. When it ends, the file has every answer, unless the store's `trouble` says why not."""
        self._rank()
        ranker = threading.Thread(target=self._keep_ranking, daemon=True)
        saver = threading.Thread(target=self._keep_saving, daemon=True)
        ranker.start()
        saver.start()
        try:
            yield
        finally:
            self._is_over.set()
            self.touch()
            saver.join()
            self.project.store.save()
            for seat in [*self._last_seen, *self._at_grid.values()]:
                self.project.store.release(seat)
            ranker.join()

    def touch(self) -> int:
        """Have the rows ranked again."""
        with self._changed:
            self._version += 1
            self._changed.notify_all()
            return self._version

    def take(self, person: str, seconds: float) -> Offer | None:
        """Give a person their row, if any is left.

        If the ranking is used up, wait so many `seconds` for a new one, and then raise TimeoutError.
        """
        seat = seat_of(person)
        self._last_seen[seat] = time.monotonic()
        if grid_seat := self._at_grid.pop(person_key(person), None):
            self.project.store.release(grid_seat)
        is_exhausted = False
        while True:
            offer = offer_one(self.project, seat, ranking=self._ranking)
            version = self.touch()
            if offer:
                self.shown.setdefault(offer.row, offer.rating)
            if offer or is_exhausted:
                return offer
            self._await_ranking(version, seconds)
            is_exhausted = not self._ranking

    def seat_at_grid(self, person: str) -> Seat:
        """Give a person their place at the grid, whose rows are freed when they leave it."""
        seat = Seat(person, f"grid: {person_key(person)}")
        self._at_grid[person_key(person)] = seat
        return seat

    def _await_ranking(self, version: int, seconds: float) -> None:
        with self._changed:
            if not self._changed.wait_for(lambda: self._ranked >= version, seconds):
                raise TimeoutError(self.trouble or "The next rows are still being chosen.")

    def _rank(self) -> None:
        version = self._version
        n_people = sum(time.monotonic() - seen < ACTIVE_SECONDS for seen in list(self._last_seen.values()))
        count = min(max(FEWEST_PICKS, PICKS_A_PERSON * n_people), MOST_PICKS)
        ranking = rank_ahead(self.project, count, turn=version)
        with self._changed:
            self._ranking = ranking
            self._ranked = version
            self._changed.notify_all()

    def _keep_ranking(self) -> None:
        while not self._is_over.is_set():
            with self._changed:
                self._changed.wait_for(lambda: self._version > self._ranked or self._is_over.is_set())
            if not self._is_over.is_set() and not self._attempt(self._rank):
                self._is_over.wait(1.0)

    def _keep_saving(self) -> None:
        rest = LEAST_REST_SECONDS
        while not self._is_over.wait(rest):
            start = time.monotonic()
            self._attempt(self._save)
            rest = min(30.0, max(LEAST_REST_SECONDS, REST_FACTOR * (time.monotonic() - start)))

    def _save(self) -> None:
        store = self.project.store
        before = store.latest
        store.save()
        if not store.snapshot().has_same_labels(before):
            self.touch()

    def _attempt(self, task: Callable[[], None]) -> bool:
        """Run a thread's task, and outlive a failure, such as a file that a spreadsheet has half written."""
        try:
            task()
        except Exception as error:
            self._troubles[task] = as_message(error)
            return False
        self._troubles.pop(task, None)
        return True

    def cached(
        self, name: str, make: Callable[[Project, Snapshot], Any], person: str, *, may_be_old: bool = False
    ) -> Any:
        """Give `make`'s result for the labels that this person may see, from a cache if they are the same.

        If it `may_be_old`, a result is kept for a few times as long as it took to make, whatever the labels do.
        """
        with self._cache_locks.setdefault(name, threading.Lock()):
            snapshot = self.project.store.snapshot().seen_by(person)
            key = name, person_key(person) if snapshot.setup.double else ""
            old = self._cache.get(key)
            if old and (old.snapshot is snapshot or (may_be_old and time.monotonic() < old.stale_at)):
                return old.value
            start = time.monotonic()
            value = make(self.project, snapshot)
            end = time.monotonic()
            self._cache[key] = _Cached(snapshot, value, end + min(30.0, 3 * (end - start)))
            return value
