"""A labelling server in a process of its own, and a client for it."""

import json
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from contextlib import contextmanager

_OPENER = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Server:
    def __init__(self, process):
        self.process, self.address = process, process.stdout.readline().strip()
        assert self.address, process.stderr.read()
        self.root, _, self.token = self.address.partition("/?token=")

    def fetch(self, path, data=None, headers=None, *, token=None):
        """The status, the content and the headers."""
        token = self.token if token is None else token
        url = f"{self.root}{path.replace('TOKEN', token)}{'&' if '?' in path else '?'}token={token}"
        try:
            reply = _OPENER.open(urllib.request.Request(url, data, headers or {}), timeout=120)
        except urllib.error.HTTPError as error:
            reply = error
        with reply:
            return reply.status, reply.read(), reply.headers

    def call(self, what, name="Ann", **given):
        return json.loads(self.fetch(f"/api/{what}", json.dumps({"name": name, **given}).encode())[1])


@contextmanager
def serving(*arguments, command="label", opens_browser=False, **options):
    line = [sys.executable, "-m", "rankone", command, *map(str, arguments), "--web"]
    line += [] if opens_browser else ["--no-browser"]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield Server(process)
        finally:
            process.send_signal(signal.SIGTERM)
            errors = process.communicate(timeout=60)[1]
    assert "Traceback" not in errors, errors
