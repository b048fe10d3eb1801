"""The page's routes."""

import io
import json
from collections.abc import Awaitable, Callable
from importlib.resources import files
from typing import Any

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from rankone._core.messages import InputError, Message
from rankone._core.result import Reported
from rankone._core.types import Record
from rankone._jobs.review import dismiss, restore
from rankone._jobs.team.from_model import doubts, predictions
from rankone._jobs.team.offering import offer_again
from rankone._jobs.team.project import Project
from rankone._jobs.team.service import Service, seat_of
from rankone._jobs.team.showing import DISPUTED, HOMELESS, undo_in_words
from rankone._labelling.leases import Seat
from rankone._labelling.rules import Answer
from rankone._labelling.snapshot import Snapshot
from rankone._labelling.spelling import NewClassError
from rankone._labelling.store import ManyToUndoError
from rankone._picking.picks import Rating, Reason
from rankone._storage import write_model
from rankone._tables.cells import tidy
from rankone._ui.views import report_of
from rankone._ui.web import screens
from rankone._ui.web.guard import Guard

MOST_BYTES = 64 * 1024
LONGEST = {"name": 60, "label": 200, "seen": 10_000, "note": 2000, "key": 60, "query": 200}
MOST_SAMPLED = 5000
_STATIC = {"app.js": "text/javascript", "style.css": "text/css"}


class Site:
    """Each method of `CALLS` takes a request's JSON, and returns the reply's."""

    CALLS = (
        *("overview", "next", "answer", "undo", "guess", "row", "history", "review", "progress"),
        *("sample", "cancel_sample", "check", "restore", "dismiss"),
    )

    def __init__(self, service: Service, token: str, annotator: str | None) -> None:
        self._service = service
        self._project = service.project
        self._store = service.project.store
        self._token = token
        self._annotator = annotator

    def overview(self, given: Record) -> Record:
        return self._overview_of(self._store.snapshot())

    def _overview_of(self, snapshot: Snapshot) -> Record:
        troubles = self._store.trouble, self._service.trouble
        return {"overview": screens.overview(self._project, snapshot, troubles), "annotator": self._annotator}

    def next(self, given: Record) -> Record:
        person = _seat(given).person
        try:
            offer = self._service.take(person)
        except TimeoutError:
            return self.overview(given) | {"isWaiting": True}
        return self._overview_of(self._store.latest) | {"card": offer and self._card(offer.row, person)}

    def answer(self, given: Record) -> Record:
        label = None if given.get("label") is None else _text(given, "label")
        receipt = self._store.answer(
            _seat(given),
            [Answer(_row(self._store.latest, given), label, _text(given, "seen"))],
            note=_text(given, "note").strip(),
            settles=bool(given.get("isReview")),
            may_be_new=bool(given.get("isConfirmed")),
        )
        self._service.touch()
        said = DISPUTED if receipt.disputed else HOMELESS if receipt.homeless else ""
        reply = {"stands": not said, "said": said}
        try:
            return reply | (self.next(given) if given.get("wantsNext") else self.overview(given))
        except (InputError, OSError):
            # The answer is saved, and must not seem to have failed.
            return reply | {"isWaiting": True}

    def undo(self, given: Record) -> Record:
        seat = _seat(given)
        most = given.get("most")
        undone = self._store.undo(seat, most=most if type(most) is int else 1)
        if undone is None:
            raise InputError("There is nothing to undo.")
        said = undo_in_words(undone, self._store.latest)
        offer_again(self._project, seat, undone.entries[0].row)
        self._service.touch()
        return {"said": said} | (self.overview(given) if given.get("isReview") else self.next(given))

    def guess(self, given: Record) -> Record:
        aim = self._project.aim()
        row = _row(aim.snapshot, given)
        position = _position(aim.snapshot, row)
        if aim.snapshot.target.labelled[position] or aim.reason_for(position, _seat(given).person) != Reason.CHOSEN:
            raise InputError("The guess stays hidden for this row, so that it cannot sway the answer.")
        return {"words": screens.guess(aim, self._service.shown.get(row, Rating()))}

    def row(self, given: Record) -> Record:
        snapshot = self._store.snapshot()
        person = _seat(given).person
        row = _row(snapshot, given)
        if snapshot.is_due_for(person)[_position(snapshot, row)]:
            raise InputError("This row is due to be labelled by you, blind. It will come up under Label.")
        return {"card": self._card(row, person)}

    def history(self, given: Record) -> Record:
        return screens.history(self._project, _seat(given).person, _text(given, "query"))

    def review(self, given: Record) -> Record:
        doubted = self._service.cached("doubts", doubts, may_be_old=True)
        return screens.review(self._project, _seat(given).person, doubted) | self.overview(given)

    def progress(self, given: Record) -> Record:
        return {"progress": self._service.cached("progress", screens.progress, may_be_old=True)} | self.overview(given)

    def sample(self, given: Record) -> Record:
        if type(count := given.get("count")) is not int or not 0 < count <= MOST_SAMPLED:
            raise InputError(f"The sample's size is a whole number from 1 to {MOST_SAMPLED:,}.")
        self._store.draw(_seat(given), count, self._project.seed)
        return self._changed(given)

    def cancel_sample(self, given: Record) -> Record:
        return {"count": self._store.cancel_draw(_seat(given))} | self._changed(given)

    def check(self, given: Record) -> Record:
        self._project.start_check(_seat(given))
        return self._changed(given)

    def restore(self, given: Record) -> Record:
        return {"count": len(restore(self._project, _seat(given), None, likely=False))} | self._changed(given)

    def dismiss(self, given: Record) -> Record:
        snapshot = self._store.snapshot()
        rows = snapshot.ids[snapshot.missing].tolist()
        return {"count": dismiss(self._project, _seat(given), rows)} | self._changed(given)

    def _changed(self, given: Record) -> Record:
        self._service.touch()
        return self.overview(given)

    def _card(self, row: int, person: str) -> Record:
        aim = self._project.aim(self._store.latest)
        return screens.card(self._project, aim, _position(aim.snapshot, row), person)

    async def call(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in self.CALLS:
            return _reply({"error": "There is no such call."}, 404)
        try:
            given = dict(json.loads(await request.body()))
        except (ValueError, TypeError, RecursionError):
            return _reply({"error": "The request is not a JSON object."}, 400)
        return await _attempt(lambda: _reply(getattr(self, name)(given)))

    async def page(self, request: Request) -> Response:
        return Response(_static("page.html").replace("TOKEN", self._token), media_type="text/html")

    async def static(self, request: Request) -> Response:
        name = request.path_params["name"]
        return Response(_static(name), media_type=_STATIC[name]) if name in _STATIC else Response(status_code=404)

    async def picture(self, request: Request) -> Response:
        def found() -> Response:
            snapshot = self._store.latest
            given = dict(request.query_params)
            cells = snapshot.shown_cells(_position(snapshot, _row(snapshot, given)))
            path = screens.picture_path(snapshot, cells.get(given.get("column", ""), ""))
            return FileResponse(path) if path else Response(status_code=404)

        return await _attempt(found)

    async def download(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in _DOWNLOADS:
            return Response(status_code=404)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return await _attempt(
            lambda: Response(self._service.cached(name, _DOWNLOADS[name]), 200, headers, "application/octet-stream")
        )


def application(service: Service, token: str, host: str, annotator: str | None) -> ASGIApp:
    site = Site(service, token, annotator)
    routes = [
        Route("/", site.page),
        Route("/static/{name}", site.static),
        Route("/picture", site.picture),
        Route("/download/{name}", site.download),
        Route("/api/{name}", site.call, methods=["POST"]),
    ]
    return Guard(Starlette(routes=routes, max_body_size=MOST_BYTES), token, host)


def _model(project: Project, snapshot: Snapshot) -> bytes:
    write_model(project.fit(snapshot).model, stream := io.BytesIO())
    return stream.getvalue()


def _report(result: Reported) -> bytes:
    return report_of(result, screens.OnThePage()).encode(errors="replace")


_DOWNLOADS: dict[str, Callable[[Project, Snapshot], bytes]] = {
    "predictions.csv": predictions,
    "model.rankone": _model,
    "report.html": lambda project, snapshot: _report(project.fit(snapshot)),
    "status.html": lambda project, snapshot: _report(project.status(snapshot)),
}


def _attempt(task: Callable[[], Response]) -> Awaitable[Response]:
    def guarded() -> Response:
        try:
            return task()
        except (ValueError, OSError) as error:
            words = screens.OnThePage().say(error) if isinstance(error, Message) else str(error)
            facts: Record = {}
            if isinstance(error, NewClassError):
                facts = {"isNewClass": True, "nearest": error.nearest}
            elif isinstance(error, ManyToUndoError):
                facts = {"rowsToUndo": error.count}
            return _reply({"error": words[:1].upper() + words[1:], **facts}, 409)

    return run_in_threadpool(guarded)


def _reply(content: Record, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")


def _static(name: str) -> str:
    return files(__package__).joinpath("static", name).read_text("utf-8")


def _text(given: Record, name: str) -> str:
    value: Any = given.get(name) or ""
    if not isinstance(value, str) or len(value) > LONGEST[name]:
        raise InputError("A {name} is text of at most {most:,} characters.", name=name, most=LONGEST[name])
    return value.encode(errors="replace").decode()


def _seat(given: Record) -> Seat:
    if not (name := tidy(_text(given, "name"))):
        raise InputError("Give your name first.")
    return seat_of(name)


def _row(snapshot: Snapshot, given: Record) -> int:
    """Read a row's key. A key from another journal, or one that was made up, names no row."""
    row = _text(given, "key").rpartition("-")[2]
    is_known = row.isascii() and row.isdecimal() and int(row) < len(snapshot.record.summary)
    if not is_known or screens.key_of(snapshot, int(row)) != given["key"]:
        raise InputError("That row is not in this table.")
    return int(row)


def _position(snapshot: Snapshot, row: int) -> int:
    if (position := snapshot.layout.position_of(row)) is None:
        raise InputError("That row is no longer in the table.")
    return position
