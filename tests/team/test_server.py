"""The labelling server: who may speak to it, and that an acknowledged answer is never lost."""

import json
import os
import resource
import threading
import time
from contextlib import suppress
from http.client import IncompleteRead
from pathlib import Path

import pandas as pd
import pytest
from PIL import Image

from rankone import Campaign

from samples import messages
from served import serving

pytestmark = pytest.mark.slow
ON_TABLE = ("t.csv", "--target", "topic", "--classes", "card,phone,loan")
TABLE = messages(600)


@pytest.fixture(autouse=True)
def table(tmp_path, monkeypatch):
    (tmp_path / "data").mkdir()
    monkeypatch.chdir(tmp_path / "data")
    TABLE.drop(columns="topic").to_csv("t.csv", index=False)


def answer(server, card, name="Ann"):
    reply = server.call("answer", name, key=card["key"], label=TABLE["topic"][card["row"] - 2])
    return reply if "error" in reply else server.call("next", name)


def test_every_request_needs_the_token_our_host_and_our_origin():
    Image.new("RGB", (8, 8), "red").save("../secret.png")
    Path("link.png").symlink_to("../secret.png")
    Image.new("RGB", (8, 8), "blue").save("own.png")
    cells = ["own.png", "../secret.png", "link.png", str(Path("../secret.png").resolve()), "t.csv", "..\\secret.png"]
    pd.DataFrame({"image": cells, "x": [1, 5, 2, 7, 3, 4]}).to_csv("t.csv", index=False)
    with serving(*ON_TABLE) as server:
        assert server.root.startswith("http://127.0.0.1:")
        for path, data in (
            ("/", None),
            ("/static/TOKEN/main.js", None),
            ("/api/watch", b"{}"),
            ("/download/summary.html", None),
        ):
            status, _, headers = server.fetch(path, data)
            assert status == 200 and "default-src 'none'" in headers["Content-Security-Policy"]
            assert [server.fetch(path, data, token=token)[0] for token in ("", server.token[:-1], "%C3%A9")] == [
                403
            ] * 3
            strangers = {"Host": "rebound.example"}, {"Origin": "http://other.example"}, {"Origin": "null"}
            assert [server.fetch(path, data, own)[0] for own in strangers] == [403] * 3
        assert server.fetch("/api/next", b" " * 70_000)[0] == 413
        assert [server.fetch("/api/next", own)[0] for own in (b"[", b"3", b'{"name": 3}', b"{}")] == [
            400,
            400,
            409,
            409,
        ]
        assert [
            server.fetch(path)[0] for path in ("/static/TOKEN/..%2fapp.py", "/static/TOKEN/page.html", "/t.csv")
        ] == [404] * 3
        keys = [server.call("listed", list="history", query=str(row))["list"]["lines"][0]["key"] for row in range(2, 8)]
        found = [server.fetch(f"/picture?column=image&key={key}")[:2] for key in keys]
        assert found == [(200, Path("own.png").read_bytes()), *[(404, b"")] * 5]


def test_killing_the_server_loses_no_acknowledged_answer():
    acknowledged = set()

    def work(server, name):
        # The kill can fall before a reply, or between its header and its body.
        with suppress(OSError, IncompleteRead, json.JSONDecodeError):
            card = server.call("next", name)["card"]
            while card:
                card, row = answer(server, card, name)["card"], card["row"] - 2
                acknowledged.add(row)

    for seconds in (0.2, 0.55, 0.7):
        with serving(*ON_TABLE) as server:
            people = [threading.Thread(target=work, args=(server, name)) for name in ("Ann", "Bo")]
            n_before = len(acknowledged)
            for person in people:
                person.start()
            # On a busy machine the first answer may take longer than any of these times.
            while len(acknowledged) == n_before and any(person.is_alive() for person in people):
                time.sleep(0.01)
            time.sleep(seconds)
            server.process.kill()
            for person in people:
                person.join()
    Campaign("t.csv", "topic")
    found = pd.read_csv("t.csv")["topic"].dropna()
    assert acknowledged and acknowledged <= set(found.index) and found.equals(TABLE["topic"][found.index])
    assert sorted(path.name for path in Path().iterdir()) == ["t.csv", "t.csv.rankone.sqlite"]


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="it limits the size of another process's files")
def test_a_full_disk_gives_a_message_and_loses_nothing():
    with serving(*ON_TABLE) as server:
        card = answer(server, first := server.call("next")["card"])["card"]
        limits = resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (100, limits[1]))
        assert "disk is full" in answer(server, card)["error"] and server.call("watch")["overview"]["labelled"] == 1
        resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, limits)
        assert answer(server, card)["overview"]["labelled"] == 2
    assert set(pd.read_csv("t.csv")["topic"].dropna().index) == {first["row"] - 2, card["row"] - 2}


def test_rows_may_be_sorted_and_added_while_it_runs():
    TABLE[:30].drop(columns="topic").to_csv("t.csv", index=False)
    with serving(*ON_TABLE) as server:
        card = server.call("next")["card"]
        TABLE[:40].drop(columns="topic")[::-1].to_csv("t.csv", index=False)
        answer(server, card)
        deadline = time.monotonic() + 30
        while server.call("watch")["overview"]["left"] != 39:
            assert time.monotonic() < deadline
            time.sleep(0.1)
    assert pd.read_csv("t.csv").dropna().to_numpy().tolist() == [TABLE.iloc[card["row"] - 2].tolist()]


def test_the_browser_is_opened_by_a_private_file_and_only_it_has_the_name(tmp_path):
    opener = tmp_path / "browser"
    opener.write_text('#!/bin/sh\necho "$1" > opened.tmp; mv opened.tmp opened.txt\n')
    opener.chmod(0o700)
    with serving(
        *ON_TABLE, "--annotator", "Ann B", opens_browser=True, env=os.environ | {"BROWSER": str(opener)}
    ) as server:
        deadline = time.monotonic() + 30
        while not Path("opened.txt").exists():
            assert time.monotonic() < deadline
            time.sleep(0.05)
        opened = Path("opened.txt").read_text().strip()
        page = Path(opened.removeprefix("file://"))
        assert server.token not in opened and page.parent.stat().st_mode & 0o077 == 0
        assert f"{server.token}&amp;name=Ann%20B" in page.read_text() and "Ann" not in server.address
    assert not page.exists()
