"""A space is read as it is meant, and every run from it keeps its rules."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from rankone import InputError
from rankone._features.space.read import read_space
from rankone._features.space.space import Space

PAINT = """
[factors]
heat = { min = 40, max = 120, step = 5 }
dose = { min = 0.01, max = 10, log = true }
coats = { min = 1, max = 4, whole = true }
hours = [1, 2, 4, 8]
solvent = ["water", "Ethanol"]
resin = { min = 20, max = 70 }
pigment = { min = 0, max = 30, step = 2.5 }
filler = { min = 0, max = 50 }

[[mixture]]
of = ["resin", "pigment", "filler"]
total = 100

[[limit]]
sum = { heat = 1, hours = 10 }
at_most = 140

[[forbid]]
solvent = "ethanol"
heat = { min = 80 }
"""


def runs_of(given, count=600):
    space = Space.of(read_space(given))
    random = np.random.default_rng(0)
    runs = space.sample(count, random)
    return pd.DataFrame(map(space.cells_of, np.vstack([runs, space.varied(runs, 0.2, random)])))


def test_runs_keep_every_rule_and_can_be_set(tmp_path):
    (tmp_path / "s.toml").write_text(PAINT, "utf-8-sig", newline="\r\n")
    runs = runs_of(tmp_path / "s.toml")
    assert len(runs) > 600
    assert set(runs.heat) == set(range(40, 125, 5)) and set(runs.coats) == {1, 2, 3, 4}
    assert (runs.resin + runs.pigment + runs.filler).to_numpy() == pytest.approx(100, abs=1e-9)
    assert (runs.pigment % 2.5 == 0).all() and (runs.resin == runs.resin.round(1)).all()
    assert (runs.pigment.min(), runs.pigment.max(), runs.resin.max()) == (0, 30, 70)
    assert (runs.heat + 10 * runs.hours).max() == 140
    assert runs.heat[runs.solvent == "Ethanol"].max() == 75
    assert [float(f"{dose:.3g}") for dose in runs.dose] == runs.dose.tolist()
    assert 0.25 < (runs.dose < 0.1).mean() < 0.42


def test_pythons_short_forms():
    runs = runs_of({"a": (0, 1), "b": (1, 2, 0.25), "c": range(2, 9, 3), "d": ["x", "y"], "limit": (5, 6)})
    assert runs.a.nunique() > 90 and (runs.a == runs.a.round(2)).all() and runs.limit.between(5, 6).all()
    assert (set(runs.b), set(runs.c), set(runs.d)) == ({1, 1.25, 1.5, 1.75, 2}, {2, 5, 8}, {"x", "y"})


def test_a_space_with_one_run_or_a_thin_slice():
    pair = {"a": (0, 100, 1), "b": (0, 100, 1)}
    one = runs_of({"factors": pair, "limit": [{"sum": {"a": 37, "b": 91}, "equals": 37 * 11 + 91 * 5}]})
    assert one.drop_duplicates().to_numpy().tolist() == [[11, 5]]
    parts = dict.fromkeys("abcdefgh", (0, 1))
    thin = runs_of(parts | {"mixture": {"of": list(parts), "total": 1}, "limit": {"sum": ["a", "b"], "at_least": 0.97}})
    assert len(thin) > 300 and thin.sum(axis=1).to_numpy() == pytest.approx(1) and (thin.a + thin.b > 0.9699).all()


@pytest.mark.parametrize(
    ("old", "new", "named"),
    [
        ("step = 5", "stpe = 5", "'heat' has 'stpe'.*Did you mean 'step'"),
        ("min = 40", "min = 140", "'heat' has a min of 140"),
        ("min = 40", 'min = "40 C"', "the min of the factor 'heat' must be a number"),
        ("min = 0.01", "min = 0", "'dose' is on a log scale"),
        ("min = 0.01", "min = 0,01", "not valid TOML.*line 4"),
        ("step = 5", "step = 500", "step of 500"),
        ('"water", ', '"water", "Water", ', "'solvent' has a level"),
        ('["resin", ', '["resn", ', "mixture 1 has 'resn'.*Did you mean 'resin'"),
        ('["resin", ', '["solvent", ', "'solvent', which is a category"),
        ("total = 100", "total = 200", "keeps mixture 1"),
        ("at_most = 140", "at_most = 30", "keeps limit 1"),
        ("at_most = 140", "", "limit 1 needs"),
        ("heat = 1, hours = 10 }\nat_most = 140", "resin = 1, filler = 1 }\nat_most = 60", "mixture 1 and limit 1"),
        ('solvent = "ethanol"', 'solvent = "etanol"', "Did you mean 'Ethanol'"),
        ('solvent = "ethanol"\nheat = { min = 80 }', "heat = { min = 40 }", "forbid"),
        ("[[forbid]]", "[[forbidden]]", "Did you mean 'forbid'"),
    ],
)
def test_a_mistake_is_named_and_starts_no_sheet(old, new, named, rankone):
    Path("s.toml").write_text(PAINT.replace(old, new, 1))
    with pytest.raises(InputError, match=f"s.toml: .*{named}"):
        read_space("s.toml")
    rankone("next", "runs.csv", "--space", "s.toml", "--goal", "gloss=max", status=2)
    assert not Path("runs.csv").exists()


def test_a_design_from_a_space(rankone):
    Path("s.toml").write_text("a = {min = -1, max = 1}\nb = {min = 10, max = 20}\n")
    rankone("design", "runs.csv", "--space", "s.toml", "-n", 4, "--target", "y")
    assert sorted(pd.read_csv("runs.csv")[["a", "b"]].to_numpy().tolist()) == [[-1, 10], [-1, 20], [1, 10], [1, 20]]
    rankone("design", "runs.csv", "--space", "s.toml", "-n", 5, "--degree", 2, "--no-repeats")
    assert len(pd.read_csv("runs.csv")[["a", "b"]].round().drop_duplicates()) == 9

    Path("s.toml").write_text(
        "".join(f"{n} = {{min = 0, max = 1}}\n" for n in "abc") + '[[mixture]]\nof = ["a", "b", "c"]\ntotal = 1'
    )
    rankone("design", "mix.xlsx", "--space", "s.toml", "-n", 6, "--degree", 2)
    # Scheffé's lattice.
    assert (
        sorted(map(sorted, pd.read_excel("mix.xlsx", engine="openpyxl").to_numpy().tolist()))
        == [[0, 0, 1]] * 3 + [[0, 0.5, 0.5]] * 3
    )
