import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from rankone import Campaign, fit, load, read_table

from samples import clinic

RELEASED = sorted((Path(__file__).parents[1] / "released").glob("*/*.rankone"))


def record(rankone, *args):
    return json.loads(rankone(*args, "--json").stdout, parse_constant=pytest.fail)


def test_inspect_says_what_fit_then_does(rankone):
    table = clinic().assign(same=1, when=[f"{k % 28 + 1}/3/65" for k in range(60)], junk=[*range(59), "oops"])
    table.to_csv("t.csv", index=False, sep=";")
    found = record(rankone, "inspect", "t.csv", "--target", "outcome", "--drop", "income")
    columns = {column["name"]: column for column in found["columns"]}
    assert (found["rows"], found["labelled"], found["separator"]) == (60, 58, ";")
    assert [name for name, own in columns.items() if own["used"]] == fit(
        "t.csv", "outcome", drop=["income", "junk"]
    ).columns
    reasons = {name: own["reason"] for name, own in columns.items() if not own["used"]}
    assert reasons == {
        "id": "identifiers",
        "income": "dropped",
        "outcome": "the target",
        "same": "constant",
        "junk": "a cell cannot be read",
    }
    assert "row 61, column 'junk': 'oops'" in columns["junk"]["error"]
    assert (columns["change"]["gaps"], columns["id"]["examples"]) == (2, ["007", "008", "009"])
    assert (columns["when"]["reading"], columns["when"]["low"]) == ({"order": "dmy", "first_year": 1930}, "1965-03-01")
    assert len(columns["when"]["guesses"]) == 3
    assert "no: constant" in rankone("inspect", "t.csv").stdout


def test_inspect_shows_what_a_model_needs(rankone):
    fit(clinic(), "outcome", C=1, out="m")
    found, labelled = record(rankone, "inspect", "m"), clinic().query("outcome != ''")
    assert (found["model"], found["target"], found["classes"]) == ("LogisticRegression", "outcome", ["sick", "well"])
    columns = {column["name"]: column for column in found["columns"]}
    assert (columns["age"]["low"], columns["age"]["high"]) == (labelled.age.min(), labelled.age.max())
    assert (columns["city"]["categories"], columns["seen"]["high"]) == (
        ["New York", "None", "Zürich"],
        labelled.seen.max(),
    )
    assert "20 to 79" in rankone("inspect", "m").stdout


@pytest.mark.parametrize("path", RELEASED, ids=lambda path: f"{path.parent.name} {path.stem}")
def test_inspect_agrees_with_load(rankone, path):
    found, model = record(rankone, "inspect", path), load(path)
    assert [column["name"] for column in found["columns"]] == list(model.feature_names_in_)
    assert found["classes"] == (model.classes_.tolist() if hasattr(model, "classes_") else None)


@pytest.mark.slow
def test_inspect_loads_nothing_heavy(rankone):
    clinic().to_csv("t.csv", index=False)
    code = "import sys; from rankone._ui.cli.app import app\n"
    code += "for name in sys.argv[1:]: app(['inspect', name], standalone_mode=False)\n"
    code += "print({'sklearn', 'scipy', 'numba', 'matplotlib'} & set(sys.modules))"
    run = subprocess.run(
        [sys.executable, "-c", code, "t.csv", *RELEASED[:3]], capture_output=True, text=True, check=True
    )
    assert run.stdout.endswith("set()\n")


ARFF = """% A comment
@RELATION 'my data'
@ATTRIBUTE\t'body mass'\tREAL
@attribute grade {1, 2, 3}
@attribute seen DATE "yyyy-MM-dd"
@attribute class {yes, 'no way'}
@data
1.5, 1, 2024-01-05, yes
?,3,2024-02-05,'no way'
% Another
{0 4, 1 2, 2 2024-03-05, 3 ?}
"""


def test_arff(rankone):
    Path("t.arff").write_text(ARFF, newline="\r\n")
    found = read_table("t.arff")
    np.testing.assert_array_equal(found["body mass"], [1.5, np.nan, 4])
    assert (found.grade.dtype, found.seen.dt.month.tolist()) == ("category", [1, 2, 3])
    assert found["class"].dropna().tolist() == ["yes", "no way"]
    Path("bad.arff").write_text(ARFF + "1,9,2024-01-01,yes\n")
    assert "line 12" in rankone("inspect", "bad.arff", status=2).stderr


@pytest.mark.parametrize("suffix", ["sav", "dta", "xpt"])
def test_spss_stata_and_sas_with_their_labels_and_missing_values(rankone, suffix):
    table = clinic()[["age", "change"]].assign(
        scale=np.arange(60) % 10 + 1, outcome=clinic().outcome.map({"sick": 1, "well": 2})
    )
    labels = {"outcome": {1: "sick", 2: "well"}, "scale": {1: "never", 10: "always"}}
    if suffix == "sav":
        coded = table.assign(change=table.change.fillna(-99), outcome=table.outcome.fillna(9))
        pyreadstat.write_sav(
            coded, "t.sav", variable_value_labels=labels, missing_ranges={"change": [-99], "outcome": [9]}
        )
    elif suffix == "dta":
        pyreadstat.write_dta(
            table.astype({"change": object}).fillna({"change": "a"}),
            "t.dta",
            variable_value_labels=labels,
            missing_user_values={"change": ["a"]},
        )
    else:
        pyreadstat.write_xport(table, "t.xpt")
    found, original = fit(f"t.{suffix}", "outcome", C=1), Path(f"t.{suffix}").read_bytes()
    assert found.classes == ([1, 2] if suffix == "xpt" else ["sick", "well"])
    assert found.loo.mean_loss == pytest.approx(fit(table, "outcome", C=1).loo.mean_loss)
    Campaign(f"t.{suffix}", "outcome").tell(5, found.classes[0])
    assert (fit("t.labelled.csv", "outcome", C=1).n_rows, Path(f"t.{suffix}").read_bytes()) == (59, original)
    Path(f"bad.{suffix}").write_bytes(original[:100])
    assert "damaged" in rankone("inspect", f"bad.{suffix}", status=2).stderr


@pytest.mark.parametrize(
    ("cells", "names"),
    [
        (pa.array(["u", "v"] * 30, pa.string_view()), ["c"]),
        (pa.array([b"u", b"\xff"] * 30, pa.binary_view()), ["c"]),
        (pa.FixedShapeTensorArray.from_numpy_ndarray(np.random.default_rng(0).normal(size=(60, 2))), ["c[0]", "c[1]"]),
        (pa.Table.from_pandas(pd.DataFrame({"c": pd.period_range("2020-01", periods=60, freq="M")}))["c"], ["c"]),
    ],
)
def test_parquets_rarer_types(rankone, cells, names):
    Path("parts").mkdir()
    stored = pa.Table.from_pandas(clinic()[["age", "outcome"]]).replace_schema_metadata().append_column("c", cells)
    pq.write_table(stored, "parts/t.parquet")
    for source in ("parts", "parts/t.parquet"):
        assert record(rankone, "fit", source, "--target", "outcome", "--C", 1, "--out", "m")["columns"] == [
            "age",
            *names,
        ]
        rankone("predict", "m", source, "--out", "p.parquet")
    rankone("label", "parts/t.parquet", "--target", "outcome", input="well\n")
    assert pq.read_table("parts/t.parquet")["c"].equals(pq.read_table("p.parquet")["c"])


@pytest.mark.parametrize("log", ["_delta_log/0.json", ".hoodie/hoodie.properties", "metadata/v1.metadata.json"])
@pytest.mark.parametrize("named", ["lake", "lake/data", "."])
def test_a_versioned_table_is_refused(rankone, log, named):
    for path in (Path("lake", log), Path("lake/data/0.parquet")):
        path.parent.mkdir(parents=True)
        path.write_bytes(clinic().to_parquet())
    assert "keep old rows" in rankone("fit", named, "--target", "outcome", status=2).stderr
