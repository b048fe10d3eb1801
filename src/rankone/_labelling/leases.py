"""Which rows are someone's to answer, so that nobody else is given them."""

import getpass
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from rankone._labelling.history import person_key
from rankone._tables.cells import tidy

# How long a row is kept for a person at a screen, and for a batch that was sent out.
SITTING_SECONDS = 30 * 60
BATCH_SECONDS = 30 * 86_400


class Seat(NamedTuple):
    """A place where a `person` labels: one screen, one program, or a batch's file. The `holder` names that place."""

    person: str
    holder: str
    is_batch: bool = False


class Lease(NamedTuple):
    """A row that is reserved for one seat. Its `holder` is empty once the program that asked for it has ended."""

    row: int
    holder: str
    person: str
    since: float
    until: float
    is_batch: bool

    @property
    def batch_name(self) -> str:
        return Path(self.holder).name

    def keeps_out(self, seat: Seat, now: float) -> bool:
        """Say whether the row is still reserved for someone other than this seat."""
        is_left_to_them = not self.holder and person_key(self.person) == person_key(seat.person)
        return self.holder != seat.holder and self.until > now and not is_left_to_them

    def is_out_for(self, seat: Seat, now: float) -> bool:
        """Say whether this seat must not be given the row: it has it already, or someone else does."""
        return self.holder == seat.holder or self.keeps_out(seat, now)


def person_named(name: str | None) -> str:
    """Tidy a person's name. If none is given, use the login name."""
    with suppress(KeyError, OSError):
        return tidy(name or "") or getpass.getuser()
    return "someone"
