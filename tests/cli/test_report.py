import base64
import html
import json
import os
import re
import shutil
import subprocess
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from matplotlib.image import imread

from rankone import datasets

from samples import clinic

HOSTILE = "<img src=x onerror=alert(1)>"
COMMON = ["Training and leave-one-out", "Suspect rows"]
FOR_CLASSES = [*COMMON, "ROC", "Precision and recall", "Calibration", "Confusion", "Boundary"]


def pictures(path="r.html"):
    """The text in each figure, by its title."""
    found = re.findall(r'<img src="data:image/svg\+xml;base64,([^"]+)" alt="([^"]+)"', Path(path).read_text("utf-8"))
    return {title: "|".join(ElementTree.fromstring(base64.b64decode(data)).itertext()) for data, title in found}


def hostile_table():
    X, y = datasets.make_gaussians(60, random_state=0)
    frame = pd.DataFrame(X * [100, 1] + [5000, 0], columns=["$cost_^$ 重さ", "{{ 7*7 }}\x07"])
    frame.assign(**{"</title><b>": np.array([HOSTILE, "_$x$"])[y]}).to_csv("t.csv", index=False)
    return "t.csv", "--target", "</title><b>", "--report", "r.html"


@pytest.mark.parametrize(
    ("flags", "titles"),
    [
        ([], [*FOR_CLASSES, "Coefficients"]),
        (["--l1-ratio", 1, "--balanced"], [*FOR_CLASSES, "Coefficients"]),
        (["--model", "svm"], FOR_CLASSES),
        (["--model", "qda", "--target", "city"], FOR_CLASSES),
        (["--target", "income"], [*COMMON, "Coefficients", "Held-out misses"]),
    ],
)
@pytest.mark.slow
def test_the_page_of_each_family(rankone, flags, titles):
    clinic().to_csv("t.csv", index=False)
    rankone("fit", "t.csv", *([] if "--target" in flags else ["--target", "outcome"]), *flags, "--report", "r.html")
    page = Path("r.html").read_text("utf-8")
    assert sorted(pictures()) == sorted(titles)
    assert page.index("On rows that it has not seen") < page.index("<table") < page.index("<img")
    assert not re.search(r'<script|<link|(src|href)="(?!data:)|url\(', page)


def test_one_column_is_drawn_in_its_own_units(rankone):
    X, y = datasets.make_wave(50, random_state=0)
    pd.DataFrame({"year": 2000 + 20 * X[:, 0], "level": y}).to_csv("t.csv", index=False)
    rankone("fit", "t.csv", "--target", "level", "--degree", 5, "--report", "r.html")
    assert {"2000", "year", "level"} <= set(pictures()["The fit"].split("|"))
    assert "year^5" in pictures()["Coefficients"]


@pytest.mark.slow
def test_users_text_stays_text(rankone):
    rankone("fit", *hostile_table())
    page = Path("r.html").read_text("utf-8")
    assert HOSTILE not in page
    assert "<b>" not in page
    assert html.escape(HOSTILE) in page
    assert all(text in pictures()["Boundary"] for text in (HOSTILE, "_$x$", "$cost_^$ 重さ", "{{ 7*7 }}", "5000"))


def test_the_report_never_replaces_an_input(rankone):
    clinic().to_csv("t.csv", index=False)
    for command, flags in (("compare", ["t.csv"]), ("fit", ["t.csv"]), ("fit", ["m", "--out", "m"])):
        rankone(command, "t.csv", "--target", "outcome", "--report", *flags, status=2)
    assert Path("t.csv").read_text("utf-8") == clinic().to_csv(index=False)


PROBE = """<iframe src="r.html" width=%d height=3000 style="border: 0"></iframe><pre id=out></pre><script>
onload = () => { const page = frames[0].document;
  out.textContent = JSON.stringify({
    drawn: [...page.images].map(image => image.naturalWidth > 0 && image.width > 250),
    first: page.querySelector("main > *").innerText, title: page.title,
    cut: [...page.querySelectorAll("#families .scrolls")].some(own => own.scrollWidth > own.clientWidth),
    overflows: page.documentElement.scrollWidth > page.documentElement.clientWidth}) }
</script>"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")
@pytest.mark.parametrize("width", [400, 1000, 1200])
@pytest.mark.slow
def test_the_page_in_a_browser(rankone, tmp_path, width):
    rankone("compare", *hostile_table())
    Path("probe.html").write_text(PROBE % width)
    flags = "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking"
    flags += " --disable-component-update --disable-sync --allow-file-access-from-files --window-size=1250,1500"
    flags += " --no-sandbox" * (hasattr(os, "geteuid") and os.geteuid() == 0)
    command = ["chromium", *flags.split(), f"--user-data-dir={tmp_path / 'profile'}", "--dump-dom"]
    command += [f"--screenshot={tmp_path / 'page.png'}", (tmp_path / "probe.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(html.unescape(re.search(r'<pre id="out">(.*?)</pre>', dom, re.DOTALL)[1]))
    assert seen["drawn"] == [True] * 9
    assert seen["first"].startswith("The lowest error rate")
    assert seen["title"] == "Families compared for '</title><b>'"
    assert not seen["overflows"] and (width < 700 or not seen["cut"])
    # The figures' own blue is on the screen.
    assert (np.abs(imread("page.png")[..., :3] - [0, 0x72 / 255, 0xB2 / 255]).max(axis=2) < 0.02).sum() > 1000
