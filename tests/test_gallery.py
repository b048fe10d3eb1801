"""Each example runs, prints what its picture claims, and has that picture in the manual."""

import runpy
from pathlib import Path

import matplotlib
import pytest

ROOT = Path(__file__).parents[1]
PRINTS = {
    "active_learning": "'variance_reduction': [0.1",
    "choosing_the_penalty": "100 rows, test: best at 1/C = 3\n100 rows, leave-one-out: best at 1/C = 3\n",
    "feature_maps": "Boundary at x² = 2.5, margin 1.5\ntraining error 0%",
    "gaussian_boundaries": "ellipse\nhyperbola\nnone, prior of A 0.51\ntie\nline, line, line\n",
    "lda_and_paths": "Skewed columns {'LDA': [0.2",
    "margins": "C = inf, less an ordinary row: margin 0.60, 3 support vectors",
    "newton_and_ascent": "-0.0657] Newton: -0.0657",
}


@pytest.mark.slow
def test_the_demo_ends_with_its_status(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "examples/demo.py"))
    assert "120 labelled, 449 unlabelled\nOn the whole table, the model is wrong" in capsys.readouterr().out
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "script", sorted({*ROOT.glob("examples/*.py")} - {ROOT / "examples/demo.py"}), ids=lambda script: script.stem
)
@pytest.mark.slow
def test_example(script, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    try:
        runpy.run_path(str(script))
    finally:
        matplotlib.pyplot.close("all")
    assert PRINTS[script.stem] in capsys.readouterr().out
    assert Path(f"{script.stem}.png").stat().st_size > 10_000
    assert (ROOT / f"docs/gallery/{script.stem}.png").exists()
    assert f"gallery/{script.stem}.png" in (ROOT / "docs/gallery.md").read_text("utf-8")
    assert "rankone._" not in script.read_text("utf-8")
