"""What the page may ask for. Each call takes a request's fields, and returns the reply's."""

import threading
from contextlib import suppress

from rankone._aims.optimise import SpaceUsedUp
from rankone._core.messages import InputError, counted
from rankone._core.types import Record
from rankone._jobs.classes import class_lines, edit_in_words
from rankone._jobs.references.files import editing
from rankone._jobs.references.joining import put_back
from rankone._jobs.references.pairs import settle_pair
from rankone._jobs.review import dismiss, restore
from rankone._jobs.team.deciding import Decision, OutdatedError, decide, decide_at_once
from rankone._jobs.team.from_model import doubts
from rankone._jobs.team.grid import SCREENFUL, has_grid, screenful
from rankone._jobs.team.listing import OWED, Filter
from rankone._jobs.team.offering import offer_again, offer_new
from rankone._jobs.team.service import Service
from rankone._jobs.team.showing import DISPUTED, HOMELESS, undo_in_words
from rankone._labelling.classes import ClassEdit
from rankone._labelling.history import Act, person_key
from rankone._labelling.log import LABELLING, REVIEWING
from rankone._labelling.setup import SpaceChanged
from rankone._picking.picks import Rating, Reason
from rankone._ui.web import downloads
from rankone._ui.web.request import Given, key_of
from rankone._ui.web.screens import card, duplicates, lists
from rankone._ui.web.screens.findings import findings
from rankone._ui.web.screens.next_step import next_step, other_steps
from rankone._ui.web.screens.overview import overview

MOST_SAMPLED = 5000
MOST_PASSED = 1000
MOST_NEW_RUNS = 100
# How long a reply waits for the model to choose a row. One that says an answer is saved must come soon.
WAIT_SECONDS = 10.0
WAIT_AFTER_AN_ANSWER = 0.3
CLASS_VERBS = ("add", "describe", "rename", "merge", "remove")


class Calls:
    NAMES = (
        *("watch", "next", "answer", "undo", "guess", "listed", "row", "restore", "dismiss"),
        *("progress", "sample", "cancel_sample", "check", "classes", "edit_class", "undo_class_edit"),
        *("settle_pair", "put_back", "grid", "answer_grid", "add_runs"),
    )

    def __init__(self, service: Service) -> None:
        self._service = service
        self._project = service.project
        self._store = service.project.store
        self._deciding = threading.Lock()
        # The journal's latest step when each person last looked at other people's answers.
        self._looked_at: dict[str, int] = {}

    def reply_to(self, name: str, given: Given) -> Record:
        """Make a call. Every reply has the overview, so that all the screens tell of one state."""
        reply: Record = getattr(self, name)(given)
        if name in ("listed", "row", "progress"):
            self._looked_at[person_key(given.person)] = self._store.latest.record.last_step
        # A call that has done its work must not seem to have failed.
        with suppress(InputError, OSError):
            self._store.give_keys()
        with suppress(InputError, OSError):
            reply["overview"] = overview(self._service, self._store.latest, given.person)
        return reply

    def watch(self, given: Given) -> Record:
        """Look for changes, and for any to the row that is on the person's screen."""
        snapshot = self._store.snapshot()
        if not given.has("key"):
            return {}
        try:
            row = given.row(snapshot)
        except OutdatedError:
            return {"isOutdated": True}
        if departure := card.departure(snapshot, row, given.person):
            position = snapshot.layout.position_of(row)
            return {"departure": departure, "row": None if position is None else int(snapshot.numbers[position])}
        return {"card": self._card(row, given)}

    def next(self, given: Given, seconds: float = WAIT_SECONDS) -> Record:
        try:
            offer = self._service.take(given.seat.person, seconds)
        except TimeoutError:
            return {"isWaiting": True}
        shown = offer and self._card(offer.row, given)
        return {"card": shown, "isWaiting": bool(offer and not shown)}

    def _card(self, row: int, given: Given) -> Record | None:
        snapshot = self._store.latest
        position = snapshot.layout.position_of(row)
        return None if position is None else card.card(self._project, snapshot, position, given.person)

    def answer(self, given: Given) -> Record:
        snapshot = self._store.latest
        decision = Decision(
            row=given.row(snapshot),
            label=given.text("label") if given.has("label") else None,
            seen=given.text("seen"),
            shown_at=given.number("shownAt", snapshot.record.last_step),
            note=given.text("note").strip(),
            settles=given.flag("settles"),
            may_be_new=given.flag("isNewClass"),
        )
        with self._deciding:
            receipt = decide(self._store, given.seat, decision)
        self._service.touch()
        reply = {"warning": DISPUTED if receipt.disputed else HOMELESS if receipt.homeless else None}
        return reply | self._next_if_wanted(given)

    def grid(self, given: Given) -> Record:
        """Give a screenful of pictures that the model takes for one class."""
        snapshot = self._store.snapshot()
        if not has_grid(self._project, snapshot):
            raise InputError("The grid is for classes of images, and for rows that are not drawn at random.")
        passed = [part.row(snapshot) for part in given.parts("passed", MOST_PASSED)]
        found = screenful(self._project, self._service.seat_at_grid(given.seat.person), given.text("label"), passed)
        if found is None:
            return {"grid": {"cards": [], "labels": []}}
        shown = {row: self._card(row, given) for row in found.rows}
        cards = [entry | {"isUnsure": row in found.unsure} for row, entry in shown.items() if entry]
        return {"grid": {"label": found.label, "labels": found.labels, "cards": cards}}

    def answer_grid(self, given: Given) -> Record:
        with self._deciding:
            aim = self._project.aim()
            snapshot = aim.snapshot
            decisions = [
                Decision(part.row(snapshot), part.text("label"), "", part.number("shownAt", snapshot.record.last_step))
                for part in given.parts("answers", SCREENFUL)
            ]
            receipt, n_drawn = decide_at_once(self._store, given.seat, decisions, snapshot.by_id(aim.is_random))
        self._service.touch()
        n_kept = len(receipt.disputed) + len(receipt.homeless)
        warnings = [
            f"Kept for review, since the table changed first: {counted(n_kept, 'answer')}." * bool(n_kept),
            f"Drawn at random meanwhile, and so to be asked for alone: {counted(n_drawn, 'row')}." * bool(n_drawn),
        ]
        return {"warning": " ".join(filter(None, warnings))}

    def _next_if_wanted(self, given: Given) -> Record:
        try:
            return self.next(given, WAIT_AFTER_AN_ANSWER) if given.flag("wantsNext") else {}
        except (InputError, OSError):
            return {"isWaiting": True}

    def undo(self, given: Given) -> Record:
        kinds = REVIEWING if given.text("kind") == "review" else LABELLING
        self._refuse_to_unblind(given.person, kinds)
        undone = self._store.undo(given.seat, kinds=kinds, expected=given.number("step", -1))
        if undone is None:
            raise InputError("That is no longer your last step, so nothing was taken back.")
        snapshot = self._store.latest
        entry = undone.entries[0]
        if given.flag("wantsNext"):
            offer_again(self._project, given.seat, entry.row)
        self._service.touch()
        reply = {"said": undo_in_words(undone, snapshot), "key": key_of(snapshot, entry.row), "note": entry.note}
        return reply | self._next_if_wanted(given)

    def _refuse_to_unblind(self, person: str, kinds: tuple[str, ...]) -> None:
        """Refuse to reopen a second reading for someone who may have seen the first answer since."""
        last = self._store.last_step(person, kinds)
        if last is None or self._looked_at.get(person_key(person), -1) < last[0].id:
            return
        snapshot = self._store.latest
        for entry in last[1]:
            skips_second = entry.act == Act.SKIP and snapshot.setup.double and snapshot.state(entry.row).label
            if entry.act == Act.SECOND or skips_second:
                step = "A skipped second reading" if skips_second else "A second opinion"
                raise InputError(f"{step} stands once you may have seen the first. Change that row in History.")

    def guess(self, given: Given) -> Record:
        aim = self._project.aim()
        row = given.row(aim.snapshot)
        position = aim.snapshot.layout.position_of(row)
        if (
            position is None
            or not aim.snapshot.is_open[position]
            or aim.reason_for(position, given.person) != Reason.CHOSEN
        ):
            raise InputError("The guess stays hidden for this row, so that it cannot sway the answer.")
        return {"guess": card.guess(aim, self._service.shown.get(row, Rating()))}

    def listed(self, given: Given) -> Record:
        name = given.text("list")
        if name in duplicates.LISTS:
            return {
                "list": duplicates.page_of(self._store.snapshot(), name, given.text("query"), given.number("page", 1))
            }
        if name not in (*OWED, "history", "doubted"):
            raise InputError("There is no such list.")
        doubted = self._service.cached("doubts", doubts, given.person) if name == "doubted" else {}
        snapshot = self._store.snapshot().seen_by(given.person)
        wanted = Filter(given.text("query"), given.text("person"), given.text("label"), given.flag("hasNote"))
        return {"list": lists.page_of(self._project, snapshot, name, wanted, given.number("page", 1), doubted)}

    def row(self, given: Given) -> Record:
        snapshot = self._store.snapshot()
        return {"card": lists.opened_row(self._project, snapshot, given.row(snapshot), given.seat.person)}

    def _missing(self, given: Given) -> list[int] | None:
        return [given.row(self._store.snapshot())] if given.has("key") else None

    def restore(self, given: Given) -> Record:
        count = len(restore(self._project, given.seat, self._missing(given), likely=False))
        return self._changed(f"Put back {counted(count, 'answer')}.")

    def dismiss(self, given: Given) -> Record:
        return self._changed(f"Gave up {counted(dismiss(self._project, given.seat, self._missing(given)), 'answer')}.")

    def _changed(self, said: str | None = None) -> Record:
        self._service.touch()
        return {"said": said}

    def progress(self, given: Given) -> Record:
        found = self._service.cached("findings", findings, given.person, may_be_old=True)
        snapshot = self._store.snapshot().seen_by(given.person)
        aim = self._project.aim(snapshot)
        current = {
            "isOld": found["labelled"] != snapshot.counts.n_labelled,
            "nextStep": next_step(aim, has_enough=aim.has_enough(self._project.latest_pool)),
            "downloads": downloads.offered(self._project, snapshot, found),
        }
        return {"progress": found | current | other_steps(aim)}

    def sample(self, given: Given) -> Record:
        count = given.number("count", 0)
        if not 0 < count <= MOST_SAMPLED:
            raise InputError(f"The sample's size is a whole number from 1 to {MOST_SAMPLED:,}.")
        n_waiting = len(self._store.snapshot().sample_waiting)
        if n_waiting:
            raise InputError("Nothing was drawn, since the sample has {count:#row} still to label.", count=n_waiting)
        n_drawn = self._store.draw(given.seat, count, self._project.seed)
        n_waiting = len(self._store.latest.sample_waiting)
        if not n_waiting:
            return self._changed("No unlabelled row was free to be drawn.")
        met = f" The sample also has {counted(n_drawn - n_waiting, 'row')} with an answer." * (n_drawn > n_waiting)
        return self._changed(f"Drew {counted(n_waiting, 'row')} to label. They come next.{met}")

    def add_runs(self, given: Given) -> Record:
        count = given.number("count", 0)
        if not 0 < count <= MOST_NEW_RUNS:
            raise InputError(f"The number of runs is a whole number from 1 to {MOST_NEW_RUNS}.")
        with self._deciding:
            snapshot = self._store.snapshot()
            if snapshot.setup.space is None or snapshot.counts.n_open > given.number("left", 0):
                raise InputError("Nothing was added, since the table has runs that still need a result.")
            offers = offer_new(self._project, given.seat, count, leases=False)
        self._service.shown.update({offer.row: offer.rating for offer in offers})
        name = self._store.path.name if self._store.path else "the table"
        said = f"Added {counted(len(offers), 'run')} to {name}." if offers else str(SpaceUsedUp())
        is_edited = self._store.latest.setup.keywords["space"] != snapshot.setup.keywords["space"]
        return self._changed(f"{SpaceChanged()} {said}" if is_edited else said)

    def cancel_sample(self, given: Given) -> Record:
        return self._changed(str(self._store.cancel_draw(given.seat)))

    def check(self, given: Given) -> Record:
        self._project.start_check(given.seat)
        return self._changed("Rows are now drawn at random, until one is found.")

    def settle_pair(self, given: Given) -> Record:
        table = self._store.latest.table
        assert table.path is not None
        ids = given.text("first"), given.text("second")
        self._store.save()
        settle_pair(table.path, table.options, ids, is_same=given.flag("isSame"))
        self._store.snapshot()
        outcome = "one paper, which is read and counted once" if given.flag("isSame") else "two papers"
        return self._changed(f"{ids[0]} and {ids[1]} are {outcome}.")

    def put_back(self, given: Given) -> Record:
        table = self._store.latest.table
        assert table.path is not None
        with editing(table.path, table.options) as review:
            name = put_back(review, given.number("entry", 0))
            review.save(table.path)
        self._store.snapshot()
        return self._changed(f"That record is back in the table, as {name}.")

    def classes(self, given: Given) -> Record:
        snapshot = self._store.snapshot()
        lines = class_lines(self._store.speller(snapshot), snapshot.seen_by(given.person))
        return {"classRows": {line.name: line.rows for line in lines}, "guide": snapshot.setup.guide}

    def edit_class(self, given: Given) -> Record:
        if given.text("verb") not in CLASS_VERBS:
            raise InputError("There is no such change.")
        self._store.edit_classes(given.seat, ClassEdit(given.text("verb"), given.text("label"), given.text("text")))
        return self._changed()

    def undo_class_edit(self, given: Given) -> Record:
        edit = self._store.undo_class_edit(given.seat, given.number("step", -1))
        if edit is None:
            raise InputError("The classes have changed again, so nothing was taken back.")
        return self._changed(f"Took back the change that {edit_in_words(edit)}.")
