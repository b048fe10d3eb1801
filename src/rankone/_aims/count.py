"""Count: label a random sample, for each class's share of the table or the mean of an amount."""

from rankone._aims.base import Aim, Fitter
from rankone._aims.status import Status
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._labelling.leases import Seat
from rankone._labelling.store import Store
from rankone._picking.picks import Rating
from rankone._picking.pool import Pool


class Count(Aim):
    def rank(self, pool: Pool, is_out: Array, count: int, seed: int, notes: Notes) -> dict[int, Rating]:
        """Choose nothing, since a row that was chosen would say nothing of the table."""
        return {}

    def draw(self, store: Store, seat: Seat, count: int, seed: int, *, passing_over: list[int]) -> list[int]:
        store.draw(seat, count + len(passing_over), seed)
        snapshot = store.latest
        rows: list[int] = snapshot.ids[snapshot.sample_waiting].tolist()
        return rows

    def status(self, pool: Pool, fit: Fitter, notes: Notes) -> Status:
        return self.whole_table_status(fit(), notes)
