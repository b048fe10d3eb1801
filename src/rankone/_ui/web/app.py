"""The page's routes."""

import json
from collections.abc import Awaitable, Callable
from pathlib import Path

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import FileResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp

from rankone._core.types import Record
from rankone._jobs.team.deciding import FormerClassError, OutdatedError
from rankone._jobs.team.service import Service, as_message
from rankone._labelling.spelling import NewClassError
from rankone._labelling.typed import UnclearAmountError
from rankone._ui.web import downloads
from rankone._ui.web.calls import Calls
from rankone._ui.web.guard import Guard
from rankone._ui.web.pictures import LONGEST_SIDE, TILE_SIDE, can_be_sent_as_it_is, converted, picture_path
from rankone._ui.web.request import Given
from rankone._ui.web.wording import OnThePage

MOST_BYTES = 64 * 1024
STATIC = Path(__file__).with_name("static")
_MEDIA_TYPES = {".js": "text/javascript", ".css": "text/css"}


class Site:
    def __init__(self, service: Service, token: str) -> None:
        self._service = service
        self._store = service.project.store
        self._calls = Calls(service)
        self._page = (STATIC / "page.html").read_text("utf-8").replace("TOKEN", token)
        paths = (path for path in STATIC.rglob("*") if path.suffix in _MEDIA_TYPES)
        self._static = {path.relative_to(STATIC).as_posix(): path for path in paths}

    async def page(self, request: Request) -> Response:
        return Response(self._page, media_type="text/html")

    async def static(self, request: Request) -> Response:
        path = self._static.get(request.path_params["name"])
        return Response(path.read_bytes(), media_type=_MEDIA_TYPES[path.suffix]) if path else Response(status_code=404)

    async def call(self, request: Request) -> Response:
        if (name := request.path_params["name"]) not in Calls.NAMES:
            return _reply({"error": "There is no such call."}, 404)
        try:
            given = Given(dict(json.loads(await request.body())))
        except (ValueError, TypeError, RecursionError):
            return _reply({"error": "The request is not a JSON object."}, 400)
        return await _attempt(lambda: _reply(self._calls.reply_to(name, given)))

    async def picture(self, request: Request) -> Response:
        given = Given(dict(request.query_params))

        def found() -> Response:
            snapshot = self._store.latest
            position = snapshot.layout.position_of(given.row(snapshot))
            cells = {} if position is None else snapshot.shown_cells(position)
            path = picture_path(snapshot.table.path, cells.get(given.text("column"), ""))
            side = TILE_SIDE if given.flag("isTile") else LONGEST_SIDE
            if path and can_be_sent_as_it_is(path, side):
                return FileResponse(path)
            shown = converted(path, side) if path else None
            return Response(shown[0], media_type=shown[1]) if shown else Response(status_code=404)

        return await _attempt(found)

    async def download(self, request: Request) -> Response:
        given = Given(dict(request.query_params))
        name = request.path_params["name"]

        def made() -> Response:
            if name not in downloads.names_for(self._store.latest):
                return Response(status_code=404)
            content = self._service.cached(name, downloads.DOWNLOADS[name].make, given.person)
            headers = {"Content-Disposition": f'attachment; filename="{name}"'}
            return Response(content, 200, headers, "application/octet-stream")

        return await _attempt(made)


def application(service: Service, token: str, host: str) -> ASGIApp:
    site = Site(service, token)
    routes = [
        Route("/", site.page),
        # The token is in the path, so that one module can import another by its plain name.
        Route("/static/{token}/{name:path}", site.static),
        Route("/picture", site.picture),
        Route("/download/{name}", site.download),
        Route("/api/{name}", site.call, methods=["POST"]),
    ]
    return Guard(Starlette(routes=routes, max_body_size=MOST_BYTES), token, host)


def _attempt(task: Callable[[], Response]) -> Awaitable[Response]:
    def guarded() -> Response:
        try:
            return task()
        except (ValueError, OSError) as error:
            refusal: Record = {"error": OnThePage().sentence(as_message(error))}
            if isinstance(error, NewClassError):
                refusal |= {"newClass": error.label, "choices": [error.nearest] if error.nearest else []}
            elif isinstance(error, UnclearAmountError | FormerClassError):
                refusal["choices"] = error.choices
            return _reply(refusal | {"isOutdated": isinstance(error, OutdatedError)}, 409)

    return run_in_threadpool(guarded)


def _reply(content: Record, status: int = 200) -> Response:
    return Response(json.dumps(content), status, media_type="application/json")
