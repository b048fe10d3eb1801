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

from rankone._messages import InputError, Message
from rankone._storage import write_model
from rankone._tables.cells import tidy
from rankone._tables.journal import Step
from rankone._tables.marks import RANDOM
from rankone._types import Record
from rankone._web import views
from rankone._web.guard import Guard
from rankone._workflow.by_products import predictions, suspects
from rankone._workflow.campaign import Campaign
from rankone._workflow.desk import Desk, NewClassError, Task
from rankone._workflow.service import Service

MOST_BYTES = 64 * 1024
LONGEST = {"name": 60, "label": 200, "seen": 10_000, "note": 2000, "key": 60, "query": 200}
MOST_SAMPLED = 5000
_STATIC = {"app.js": "text/javascript", "style.css": "text/css"}


class Site:
    """Each method of `CALLS` takes a request's JSON, and returns the reply's."""

    CALLS = ("overview", "next", "answer", "undo", "guess", "row", "history", "review", "progress", "sample")

    def __init__(self, service: Service, token: str, annotator: str | None) -> None:
        self._service, self._token, self._annotator = service, token, annotator

    def overview(self, given: Record) -> Record:
        desk = self._service.desk
        return {
            "overview": views.overview(desk, (desk.ledger.trouble, self._service.trouble)),
            "annotator": self._annotator,
        }

    def next(self, given: Record) -> Record:
        try:
            desk, task = self._service.take(_person(given))
        except TimeoutError:
            return self.overview(given) | {"isWaiting": True}
        return self.overview(given) | {"card": task and views.card(desk, task)}

    def answer(self, given: Record) -> Record:
        desk, person = self._service.desk, _person(given)
        step = Step("review" if given.get("isReview") else "label", person, _text(given, "note").strip())
        label = None if given.get("label") is None else _text(given, "label")
        options: Record = {"seen": _text(given, "seen"), "is_confirmed": bool(given.get("isConfirmed"))}
        stands = desk.answer(step, person.casefold(), _position(desk, given), label, **options)
        self._service.touch()
        try:
            return {"stands": stands} | (self.next(given) if given.get("wantsNext") else self.overview(given))
        except InputError:
            # The answer is saved, and must not seem to have failed.
            return {"stands": stands, "isWaiting": True} | self.overview(given)

    def undo(self, given: Record) -> Record:
        task, entry = (desk := self._service.desk).undo(person := _person(given), person.casefold())
        self._service.touch()
        return self.overview(given) | {
            "card": views.card(desk, task),
            "undone": "skip" if entry.kind == "skip" else entry.value,
        }

    def guess(self, given: Record) -> Record:
        position = _position(desk := self._service.desk, given)
        if desk.ledger.marks.states[position] == RANDOM or desk.ledger.target.labelled[position]:
            raise InputError("The guess stays hidden for this row, so that it cannot sway the answer.")
        return {"words": views.guess(desk, self._service.shown.get(position))}

    def row(self, given: Record) -> Record:
        position = _position(desk := self._service.desk, given)
        if position in desk.due_twice(_person(given)):
            raise InputError("This row is due to be labelled by you, blind. It will come up under Label.")
        return {"card": views.card(desk, Task(position, desk.ledger.marks.states[position] == RANDOM, False))}

    def history(self, given: Record) -> Record:
        return views.history(self._service.desk, _person(given), _text(given, "query"))

    def review(self, given: Record) -> Record:
        doubted = self._service.made("suspects", suspects, may_be_old=True)
        return views.review(self._service.desk, _person(given), doubted) | self.overview(given)

    def progress(self, given: Record) -> Record:
        return {"progress": self._service.made("progress", views.progress, may_be_old=True)} | self.overview(given)

    def sample(self, given: Record) -> Record:
        if type(count := given.get("count")) is not int or not 0 < count <= MOST_SAMPLED:
            raise InputError(f"The sample's size is a whole number from 1 to {MOST_SAMPLED:,}.")
        self._service.desk.draw(count)
        self._service.touch()
        return self.overview(given)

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
            desk, given = self._service.desk, dict(request.query_params)
            path = views.picture_path(desk, dict(desk.cells(_position(desk, given))).get(given.get("column", ""), ""))
            return FileResponse(path) if path else Response(status_code=404)

        return await _attempt(found)

    async def download(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in _DOWNLOADS:
            return Response(status_code=404)
        headers = {"Content-Disposition": f'attachment; filename="{name}"'}
        return await _attempt(
            lambda: Response(self._service.made(name, _DOWNLOADS[name]), 200, headers, "application/octet-stream")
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


def _model(campaign: Campaign) -> bytes:
    write_model(campaign.fit().model, stream := io.BytesIO())
    return stream.getvalue()


_DOWNLOADS: dict[str, Callable[[Campaign], bytes]] = {
    "predictions.csv": predictions,
    "model.rankone": _model,
    "report.html": lambda campaign: campaign.fit()._page(views.OnThePage()).encode(errors="replace"),
    "status.html": lambda campaign: campaign.status()._page(views.OnThePage()).encode(errors="replace"),
}


def _attempt(task: Callable[[], Response]) -> Awaitable[Response]:
    def guarded() -> Response:
        try:
            return task()
        except (ValueError, OSError) as error:
            words = views.OnThePage().say(error) if isinstance(error, Message) else str(error)
            facts = {"isNewClass": True, "nearest": vars(error)["nearest"]} if isinstance(error, NewClassError) else {}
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


def _person(given: Record) -> str:
    if not (name := tidy(_text(given, "name"))):
        raise InputError("Give your name first.")
    return name


def _position(desk: Desk, given: Record) -> int:
    if (position := desk.file.keys.position((_text(given, "key"), None))) is None:
        raise InputError("That row is no longer in the table.")
    return position
