"""Run the labelling page until it is stopped."""

import gc
import secrets
import socket
import sys
import threading
import webbrowser
from contextlib import suppress

import uvicorn

from rankone._core.messages import Note, OptionError
from rankone._core.notes import Notes
from rankone._jobs.team.project import Project
from rankone._jobs.team.service import Service
from rankone._ui.web.app import application
from rankone._ui.web.guard import is_loopback


class OpenToTheNetwork(Note):
    template = "Anyone with this address can read and label the table, and nothing is encrypted. Trust the network."


def serve(project: Project, host: str, port: int, annotator: str | None, *, opens_browser: bool) -> None:
    """Serve the page, and print its address once it is ready. A `port` of 0 is any free one."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        template = "Cannot listen on {host}, port {port}: {cause}. Try another {option} or {host=}."
        raise OptionError("port", template, host=host, port=port, cause=error.strerror) from None
    # Otherwise a reply's body waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    with listener, (service := Service(project)).running():
        Notes().add([] if is_loopback(host) else [OpenToTheNetwork()])
        token = secrets.token_urlsafe(24)
        name = socket.gethostname() if host in ("0.0.0.0", "::") else host
        app = application(service, token, host, annotator)
        config = uvicorn.Config(
            app, log_level="error", access_log=False, lifespan="off", ws="none", timeout_graceful_shutdown=2
        )
        # A request needs the interpreter many times, and should not wait 5 ms each time, or for the table's garbage.
        sys.setswitchinterval(0.0005)
        gc.freeze()
        address = f"http://{f'[{name}]' if ':' in name else name}:{listener.getsockname()[1]}/?token={token}"
        print(address, flush=True)
        if opens_browser:
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run([listener])
