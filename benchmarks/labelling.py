"""The labelling page: how long a key press takes, how often the file is written, and what a kill loses."""

import json
import shutil
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.client import HTTPException
from pathlib import Path

import numpy as np
import pandas as pd
from text import abstracts

import rankone

from harness import check, public_file

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from served import serving

# From the key going down until the frame that has the next row in it is drawn.
STOPWATCH = """() => {
  const row = () => document.getElementById("number")?.textContent;
  addEventListener("keydown", (event) => {
    const before = row();
    const look = (done) => row() === before ? requestAnimationFrame(() => look(done))
      : setTimeout(() => done((performance.now() - event.timeStamp) / 1000));
    window.lap = new Promise(look);
  }, true);
}"""


def in_the_browser(server, answers, count, pause):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        page, laps = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page(), []
        page.goto(server.address)
        page.get_by_label("Your name").fill("Ann")
        page.keyboard.press("Enter")
        page.evaluate(STOPWATCH)
        for _ in range(count):
            answer = answers[int(page.inner_text("#number").split()[1]) - 2]
            key = page.locator(".choice", has_text=answer).get_attribute("data-key")
            time.sleep(pause)
            page.keyboard.press(key)
            laps.append(page.evaluate("window.lap"))
        return laps


def by_requests(server, name, answers, is_over, pause):
    """Yields each row that was answered, and the seconds until the next one came."""
    card, random = server.call("next", name)["card"], np.random.default_rng(list(name.encode()))
    while card and not is_over.wait(pause * random.uniform(0.5, 1.5)):
        row, start = card["row"] - 2, time.perf_counter()
        reply = server.call("answer", name, key=card["key"], label=answers[row], wantsNext=True)
        card = (server.call("next", name) if reply["isWaiting"] else reply)["card"]
        yield row, time.perf_counter() - start


def _percentile(name, laps, most):
    check(f"{name}; median {1000 * np.median(laps):.0f}, 95th percentile", 1000 * np.quantile(laps, 0.95), most=most)


def page_latency():
    if not public_file("screening"):
        return
    table = abstracts(20_000)
    answers = np.where(table.pop("included"), "yes", "no").tolist()
    print("Milliseconds from a key press to the next row, in Chromium, with 20,000 abstracts and 1,000 labels")
    for aim in ([], ["--find", "yes"]):
        with tempfile.TemporaryDirectory() as folder:
            table.assign(answer=pd.Series(answers[:1000])).to_csv(path := Path(folder) / "t.csv", index=False)
            with serving(path, "--target", "answer", *aim) as server, ThreadPoolExecutor(9) as pool:
                _percentile(" ".join(["alone, 3 a second", *aim]), in_the_browser(server, answers, 100, 0.33), 100)
                is_over = threading.Event()
                others = [pool.submit(list, by_requests(server, name, answers, is_over, 1.0)) for name in "BCDEFGHIJ"]
                try:
                    _percentile("one of ten, each 1 a second", in_the_browser(server, answers, 40, 1.0), 300)
                finally:
                    is_over.set()
                _percentile("the nine, by requests", [lap for own in others for _, lap in own.result()], 300)


def _simulated(n_rows, folder):
    X = np.random.default_rng(0).normal(size=(n_rows, 10)).round(4)
    answers = np.where(X[:, 0] + X[:, 1] > 0, "yes", "no").tolist()
    table = pd.DataFrame(X).add_prefix("x").assign(answer=pd.Series(answers[:50]))
    table.to_csv(path := Path(folder) / "t.csv", index=False)
    return path, answers


def page_large_file():
    with tempfile.TemporaryDirectory() as folder:
        path, answers = _simulated(200_000, folder)
        with serving(path, "--target", "answer") as server:
            work, stamps, laps = by_requests(server, "Ann", answers, threading.Event(), 0.3), set(), []
            for _ in range(100):
                laps.append(next(work)[1])
                stamps.add(path.stat().st_mtime_ns)
        print(f"200,000 rows: {pd.read_csv(path)['answer'].count() - 50} of 100 answers are in the file at the end")
        check("times that it was written meanwhile", len(stamps) - 1, most=20)
        _percentile("milliseconds a request", laps, 100)


def page_kills():
    acknowledged, random = set(), np.random.default_rng(0)

    def work(server, name):
        with suppress(OSError, HTTPException, json.JSONDecodeError):
            acknowledged.update(row for row, _ in by_requests(server, name, answers, threading.Event(), 0.005))

    with tempfile.TemporaryDirectory() as folder:
        path, answers = _simulated(10_000, folder)
        for _ in range(100):
            with serving(path, "--target", "answer", "--C", 1) as server, ThreadPoolExecutor(2) as pool:
                people = [pool.submit(work, server, name) for name in ("Ann", "Bo")]
                # The first save comes after half a second.
                time.sleep(random.uniform(0.1, 0.8))
                server.process.kill()
            for person in people:
                person.result()
        rankone.Campaign(path, "answer")
        found = pd.read_csv(path)["answer"]
    print(f"100 kills while two people answer: {len(acknowledged):,} answers were acknowledged")
    check("lost or wrong", sum(found[row] != answers[row] for row in acknowledged), most=0)


JOBS = [page_latency, page_large_file, page_kills]
