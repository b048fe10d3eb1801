"""Every Python snippet in the manual runs, each page's in order."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = [
    page for page in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))] if "```python" in page.read_text("utf-8")
]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets(page, rankone, capsys):
    Path("examples").symlink_to(ROOT / "examples")
    rankone("fit", "examples/breast_cancer.csv", "--target", "diagnosis", "--C", 1, "--out", "model.rankone")
    code = "\n".join(re.findall(r"```python\n(.*?)```", page.read_text("utf-8"), re.DOTALL))
    exec(compile(code, page.name, "exec"), {})
    assert len(capsys.readouterr().out.splitlines()) >= code.count("print(")
