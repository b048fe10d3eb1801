"""What an exported folder holds, says, and may replace."""

import ast
import json
import re
from collections import Counter
from pathlib import Path

import onnx
import onnxruntime
import pytest

import rankone as r
from rankone._core.graph_rows import Scores
from rankone._storage.export.inputs import FEEDERS, READERS
from rankone._storage.export.script import script_for

from exports import module_in, packages_needed
from samples import clinic, messages

TABLE = clinic().drop(columns=["id", "seen"])


@pytest.fixture(scope="module")
def model():
    return r.fit(TABLE, "outcome", model="logistic").model


def test_the_graph_alone_takes_numbers_and_categories(model, rankone):
    r.save(model, "m.rankone")
    said = json.loads(rankone("export", "m.rankone", "--out", "out", "--json").stdout)
    assert said == r.export("m.rankone", "out").to_dict()
    assert said["runs_alone"]
    assert said["rows_held"] == 0
    onnx.checker.check_model("out/model.onnx", full_check=True)
    new = TABLE[:6].assign(city=["NEW YORK", "zürich", "None", "Paris", "", "NA"])
    session = onnxruntime.InferenceSession("out/model.onnx")
    kinds = {"tensor(double)": float, "tensor(string)": object}
    inputs = {need.name: new[[need.name]].to_numpy(kinds[need.type]) for need in session.get_inputs()}
    predictions, probabilities = session.run(["prediction", "probabilities"], inputs)
    with pytest.warns(r.Note):
        assert probabilities == pytest.approx(model.predict_proba(new))
        assert predictions.tolist() == model.predict(new).tolist()
    assert json.loads(session.get_modelmeta().custom_metadata_map["classes"]) == ["sick", "well"]


def test_names_stay_data_and_the_readmes_example_runs(model, tmp_path):
    odd = ['"""); raise SystemExit("', "```\n# <script>|{{ 7*7 }}", "probabilities", "back\\slash'"]
    table = TABLE.set_axis([*odd, "outcome"], axis=1).replace({"sick": odd[0], "None": odd[1]})
    r.export(r.fit(table, "outcome", model="logistic"), tmp_path / "odd")
    r.export(model, tmp_path / "plain")
    assert (tmp_path / "odd/predict.py").read_bytes() == (tmp_path / "plain/predict.py").read_bytes()
    readme = (tmp_path / "odd/README.md").read_text("utf-8")
    assert "<script>" not in readme
    example, shown = re.findall(r"```python\n(.*?)```", readme, re.DOTALL)
    names = {"predict": module_in(tmp_path / "odd").predict}
    exec(example.replace("from predict import predict", ""), names)
    assert names["result"] == pytest.approx(ast.literal_eval(shown), abs=1e-6)


def test_all_that_a_script_may_hold_has_its_own_name_and_needs_little(tmp_path):
    script = script_for(READERS, FEEDERS)
    (tmp_path / "predict.py").write_text(script, "utf-8")
    names = Counter(re.findall(r"^(?:def |class )?(\w+)(?:\(|: | = )", script, re.MULTILINE))
    assert names.most_common(1)[0][1] == 1
    assert packages_needed(tmp_path) == {"numpy", "onnxruntime", "tokenizers", "PIL"}
    assert module_in(tmp_path).READERS.keys() == READERS.keys()


def test_it_says_what_it_reveals(tmp_path):
    table = messages(40)
    table.loc[0, "message"] += " Zebulon"
    exported = r.export(r.fit(table, "topic", model="vectors").model, tmp_path)
    assert b"zebulon" in (tmp_path / "model.onnx").read_bytes()
    assert exported.rows_held == 40
    for text in (" ".join(str(exported).split()), (tmp_path / "README.md").read_text("utf-8")):
        assert "40 training rows" in text
        assert "every one that is in any of the texts" in text


def test_only_an_untouched_export_is_replaced(model, rankone):
    r.save(model, "m.rankone")
    Path("out").mkdir()
    Path("out/README.md").write_text("mine")
    assert "'README.md'" in rankone("export", "m.rankone", "--out", "out", status=2).stderr
    Path("out/README.md").rename("out/app.py")
    rankone("export", "m.rankone", "--out", "out")
    Path("out/predict.py").write_text("edited")
    assert "'predict.py'" in rankone("export", "m.rankone", "--out", "out", status=2).stderr
    rankone("export", "m.rankone", "--out", "out", "--force")
    assert sorted(path.name for path in Path("out").iterdir()) == ["README.md", "app.py", "model.onnx", "predict.py"]
    assert "is a folder" in rankone("export", "m.rankone", "--out", "model.onnx", status=2).stderr


def test_an_export_that_differs_is_not_written(model, tmp_path, monkeypatch):
    def a_little_off(self, rows):
        return Scores(rows.times(self.coef_.T) + self.intercept_ + 0.002)

    monkeypatch.setattr(r.LogisticRegression, "to_graph", a_little_off)
    with pytest.raises(r.InputError, match="other figures"):
        r.export(model, tmp_path / "out")
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[1].glob("released/format-*/*.rankone")), ids=lambda p: p.name
)
def test_released_models_are_exported_or_refused_for_a_named_cause(path, tmp_path):
    try:
        assert r.export(path, tmp_path).largest_difference < 1e-4
    except r.InputError as error:
        assert re.search("without column names|not on this machine", str(error))
