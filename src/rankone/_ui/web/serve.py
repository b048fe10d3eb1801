"""Run the labelling page until it is stopped."""

import gc
import html
import secrets
import socket
import sys
import tempfile
import threading
import webbrowser
import zlib
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import uvicorn

from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._jobs.team.project import Project
from rankone._jobs.team.service import Service
from rankone._ui.web.app import application
from rankone._ui.web.guard import is_loopback

# Below the ports that systems hand out by themselves.
USUAL_PORTS = range(20_000, 30_000)


class OpenToTheNetwork(Note):
    template = "Anyone with this address can read and label the table, and nothing is encrypted. Trust the network."


class OwnAddress(Note):
    name: str
    address: str
    template = "That address asks for a name. This one is {name}'s own: {address}"


def serve(project: Project, host: str, port: int | None, annotator: str | None, *, opens_browser: bool) -> None:
    """Serve the page, and print its address once it is ready. A `port` of 0 is any free one."""
    listener = _listen(host, port) if port is not None else _listen_as_usual(host, project)
    with listener, (service := Service(project)).running(), tempfile.TemporaryDirectory() as private:
        Notes().add([] if is_loopback(host) else [OpenToTheNetwork()])
        token = secrets.token_urlsafe(24)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        app = application(service, token, host)
        config = uvicorn.Config(
            app, log_level="error", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=2
        )
        # A request needs the interpreter many times, and should not wait 5 ms each time, or for the table's garbage.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/?token={token}"
        print(address, flush=True)
        if annotator:
            address += f"&name={quote(annotator, safe='')}"
            Notes().add([OwnAddress(annotator, address)])
        if opens_browser:
            _open_in_browser(address, Path(private))
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])


def _listen_as_usual(host: str, project: Project) -> socket.socket:
    """Take the table's own port if it is free. A browser keeps unsent answers by port, so they outlast a restart."""
    place = f"{project.store.journal_path} {project.store.latest.target.name}"
    try:
        return _listen(host, USUAL_PORTS[zlib.crc32(place.encode(errors="replace")) % len(USUAL_PORTS)])
    except OptionError:
        return _listen(host, 0)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    takes_both = host == "::" and socket.has_dualstack_ipv6()
    try:
        listener = socket.create_server((host, port), family=family, dualstack_ipv6=takes_both)
    except OSError as error:
        template = "Cannot listen on {host}, port {port}: {cause}. Try another {option} or {host=}."
        raise OptionError("port", template, host=host, port=port, cause=error.strerror) from None
    # Otherwise a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _open_in_browser(address: str, private: Path) -> None:
    """Go by way of a file in a private folder, since other users can read a browser's command line."""
    link = html.escape(address)
    page = private / "rankone.html"
    redirect = f'<meta http-equiv="refresh" content="0; url={link}">'
    page.write_text(f'<!DOCTYPE html>{redirect}<title>rankone</title><a href="{link}">Open rankone</a>', "utf-8")
    threading.Thread(target=webbrowser.open, args=[page.as_uri()], daemon=True).start()
