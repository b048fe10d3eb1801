"""Damaged tables and model files get a message, and never a traceback."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file
from typer.testing import CliRunner

from rankone import load
from rankone._ui.cli.app import app

from samples import clinic

seeds = st.integers(0, 2**31)
FOLDER = Path(__file__).parents[1] / "released"
RELEASED = sorted(FOLDER.glob("*/*.rankone"))
INSERTS = [
    b'"',
    b",",
    b"\n",
    b"\r",
    b"\0",
    b";",
    b"\t",
    b"-",
    b"e999",
    b"\xff",
    b"<",
    b" ",
    b":",
    b"9" * 30,
    b"nan",
    b"#",
]
VALUES = [None, True, -1, 0, 3, 10**30, 0.5, "", "x", [], [[]], {}, {"array": 0}, {"float": "nan"}, {"tuple": []}]


def damaged(content, rng):
    for _ in range(rng.integers(1, 4)):
        start = rng.integers(len(content) + 1) // rng.choice([1, 1, 30])
        new = [INSERTS[rng.integers(len(INSERTS))], b"", rng.bytes(1), content[start // 2 :][:40]][rng.integers(4)]
        content = (
            content[:start] + new + content[start + rng.choice([0, 1, 1, 20, 10**9], p=[0.3, 0.3, 0.25, 0.1, 0.05]) :]
        )
    return content


def with_a_member_changed(content, change, rng):
    """Damage inside a zip, whose own checksums would otherwise catch it all."""
    with zipfile.ZipFile(io.BytesIO(content)) as source, zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        main = [name for name in source.namelist() if name.endswith(("sheet1.xml", "model.json"))]
        chosen = rng.choice(main if rng.random() < 0.7 else source.namelist())
        for name in source.namelist():
            archive.writestr(name, change(name, source.read(name)) if name == chosen else source.read(name))
    return stream.getvalue()


@pytest.fixture(scope="module")
def tables(tmp_path_factory):
    folder, table = tmp_path_factory.mktemp("fuzz"), clinic()
    numbers = table[["age", "income"]].assign(outcome=(table["outcome"] == "sick") * 1)
    table.to_csv(folder / "t.csv", index=False)
    table.to_csv(folder / "t.tsv", index=False, sep="\t", decimal=",", encoding="utf-16")
    table.to_excel(folder / "t.xlsx", index=False)
    table.to_parquet(folder / "t.parquet", compression=None)
    numbers.to_csv(folder / "t.dat", index=False, sep=" ")
    dump_svmlight_file(numbers.iloc[:, :2].to_numpy(), numbers["outcome"].to_numpy(), str(folder / "t.svm"))
    return folder


@pytest.mark.parametrize("suffix", ["csv", "tsv", "xlsx", "parquet", "dat", "svm"])
@given(seed=seeds)
@example(seed=50156817)
@pytest.mark.slow
def test_tables(tables, suffix, seed):
    rng, content, path = np.random.default_rng(seed), (tables / f"t.{suffix}").read_bytes(), tables / f"bad.{suffix}"
    inside = suffix == "xlsx" and seed % 4
    path.write_bytes(
        with_a_member_changed(content, lambda _, xml: damaged(xml, rng), rng) if inside else damaged(content, rng)
    )
    flags = [] if suffix == "svm" else ["--target", "outcome"]
    result = CliRunner().invoke(app, ["fit", str(path), *flags, "--C", "1", "--json"], catch_exceptions=False)
    if result.exit_code:
        assert result.exit_code == 2
        assert f"Error: {path}" in result.stderr
    else:
        assert 3 <= json.loads(result.stdout)["rows"] <= 63


def with_a_value_changed(node, rng):
    keys = list(node) if isinstance(node, dict) else range(len(node)) if isinstance(node, list) else ()
    if not keys or rng.random() < 0.03:
        return VALUES[rng.integers(len(VALUES))]
    key = max(keys, key=lambda key: rng.random() ** (1 / np.sqrt(len(str(node[key])) or 1)))
    if rng.random() < 0.05:
        del node[key]
    else:
        node[key] = with_a_value_changed(node[key], rng)
    return node


@pytest.mark.slow
@given(st.sampled_from(RELEASED), seeds)
@example(FOLDER / "format-1/ascent.rankone", 3866)
@example(FOLDER / "format-1/command.rankone", 1970)
def test_model_files(tables, source, seed):
    rng, path = np.random.default_rng(seed), tables / "bad.rankone"

    def change(name, member):
        is_json = name == "model.json" and seed % 4
        return json.dumps(with_a_value_changed(json.loads(member), rng)) if is_json else damaged(member, rng)

    path.write_bytes(with_a_member_changed(source.read_bytes(), change, rng))
    try:
        load(path)
    except ValueError as error:
        assert "bad.rankone" in str(error)
    result = CliRunner().invoke(app, ["predict", str(path), str(tables / "t.csv")], catch_exceptions=False)
    assert result.exit_code == 2 or len(pd.read_csv(io.StringIO(result.stdout))) == 60


def test_a_number_too_long_for_an_integer_reads_as_its_float(rankone):
    table = clinic().astype({"age": object})
    for name, number in (("whole.csv", 10**25), ("float.csv", 1e25)):
        table.loc[3, "age"] = number
        table.to_csv(name, index=False)
    whole, rounded = (
        rankone("fit", name, "--target", "outcome", "--C", 1).stdout for name in ("whole.csv", "float.csv")
    )
    assert whole == rounded


def test_broken_text_in_parquet_is_named(rankone):
    Path("parts").mkdir()
    Path("parts/t.parquet").write_bytes(clinic().to_parquet(compression=None).replace(b"sick", b"si\xffk"))
    for path in ("parts/t.parquet", "parts"):
        assert "it is damaged" in rankone("fit", path, "--target", "outcome", status=2).stderr
