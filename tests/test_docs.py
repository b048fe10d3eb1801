"""Each page of the manual runs from top to bottom, and prints what it shows.

A `text` block is the output of the Python block before it. A `console` block has commands, each followed by its
output, notes first. In both, `...` stands for anything.
"""

import doctest
import re
import shlex
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
TUTORIALS = ["classify", "texts", "photos", "tags", "screen", "optimise", "count", "report"]


def steps(page):
    """Each piece of Python or command, with the output that the page shows for it, or None."""
    blocks = re.findall(r"^```(\w+)\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE)
    for (kind, text), (following, shown) in zip(blocks, [*blocks[1:], ("", "")], strict=False):
        if kind == "python":
            yield text, shown if following == "text" else None
        elif kind == "console":
            for command, _, output in (own.partition("\n") for own in f"\n{text}".split("\n$ rankone ")[1:]):
                yield shlex.split(command), output


@pytest.mark.slow
@pytest.mark.parametrize("page", [page for page in PAGES if any(steps(page))], ids=lambda page: page.name)
def test_a_page_prints_what_it_shows(page, rankone, capsys, monkeypatch):
    # Whether progress is shown hangs on the machine.
    monkeypatch.setattr("rankone._ui.cli.terminal.QUIET_SECONDS", 3600)
    # A tutorial starts in an empty folder.
    if page.stem not in TUTORIALS:
        Path("examples").symlink_to(ROOT / "examples")
    names = {}
    for step, shown in steps(page):
        if isinstance(step, str):
            exec(compile(step, page.name, "exec"), names)
            printed = capsys.readouterr().out
            assert bool(printed) == ("print(" in step)
        else:
            printed = rankone(*step).output
        if shown is not None or page.stem in TUTORIALS:
            flags = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            assert doctest.OutputChecker().check_output(shown or "", printed, flags), f"{step} printed:\n{printed}"
