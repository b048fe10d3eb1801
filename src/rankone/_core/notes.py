"""The list in which a job gathers its notes."""

from collections.abc import Iterable

from rankone._core import progress
from rankone._core.messages import Note


class Notes(list[Note]):
    """A job's notes. Each is kept once, and told to the observer as it arises, unless it is of an `untold` kind."""

    untold: tuple[type[Note], ...] = ()

    def add(self, notes: Iterable[Note]) -> None:
        said = set(map(str, self))
        for note in notes:
            if str(note) not in said:
                said.add(str(note))
                self.append(note)
                if not isinstance(note, self.untold):
                    progress.observer.get().note(note)
