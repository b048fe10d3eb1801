"""Write a model as a folder that runs without rankone."""

import json
import tempfile
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

from sklearn.utils.validation import check_is_fitted

from rankone._core import progress
from rankone._core.files import digest_of
from rankone._core.graph import Graph
from rankone._core.messages import InputError, Wording, naming
from rankone._core.notes import Notes
from rankone._core.outputs import Place, checked_output
from rankone._core.result import Result
from rankone._core.types import Record
from rankone._evaluation.predictions import Predictor
from rankone._jobs.predict import check_threshold, predictor_for
from rankone._storage import load
from rankone._storage.export import outputs
from rankone._storage.export.check import largest_difference, run_script
from rankone._storage.export.examples import Examples, typical_row
from rankone._storage.export.folder import MODEL, check_free, digests_in, move_into
from rankone._storage.export.inputs import FEEDERS, READERS, Inputs, column_settings
from rankone._storage.export.readme import readme_for, revelations
from rankone._storage.export.script import script_for

# predict.py takes as many rows at once as keep its arrays to about this many entries.
BATCH_ENTRIES = 4_000_000
MOST_BATCH = 1000
_PACKAGES = {"embedding": "tokenizers", "images": "pillow"}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Export(Result):
    """What `export` wrote.

    Attributes
    ----------
    folder, files : where it is, and what is in it
    requires : the packages that predict.py needs
    columns, outputs : the keys of a row that it takes, and of one that it gives
    runs_alone : whether model.onnx takes the columns without predict.py
    rows_checked, largest_difference : on so many made-up rows, it differed from the model by at most so much
    rows_held : how many training rows are in it
    reveals : what it tells of the training rows, in sentences

    Examples
    --------
    >>> import pandas as pd, rankone
    >>> table = pd.DataFrame({"dose": [1, 2, 3, 5, 4, 6, 8, 9], "cured": ["no"] * 4 + ["yes"] * 4})
    >>> rankone.export(rankone.fit(table, "cured").model, "service").outputs
    ['prediction', 'p_no', 'p_yes']
    """

    folder: str
    files: list[str]
    requires: list[str]
    columns: list[str]
    outputs: list[str]
    runs_alone: bool
    rows_checked: int
    largest_difference: float
    rows_held: int
    reveals: list[str]


def export(
    model: Any,
    folder: Place,
    *,
    threshold: float | None = None,
    coverage: float | None = None,
    embed: str | None = None,
    force: bool = False,
) -> Export:
    """Write model.onnx, a predict.py that takes raw cells, and a README. They are run and checked first.

    Parameters
    ----------
    model : a model that was fitted to a table or a frame, the result of `fit`, or a model file
    folder : where to write them. Its other files stay.
    threshold : of two classes, predict the positive one above this probability; of several labels, each one
    coverage : also give an interval, or the possible classes, that hold for this share of rows
    embed : for a model file, where to get an embedding model that is not on this machine
    force : write over files that are not an earlier export's, or were edited since

    Examples
    --------
    >>> import pandas as pd, rankone
    >>> table = pd.DataFrame({"dose": [1, 2, 3, 5, 4, 6, 8, 9], "cured": ["no"] * 4 + ["yes"] * 4})
    >>> rankone.export(rankone.fit(table, "cured").model, "service").files
    ['README.md', 'model.onnx', 'predict.py']
    """
    check_threshold(threshold)
    out = Path(folder).expanduser()
    source = Path(model).expanduser() if isinstance(model, str | PathLike) else None
    if out.is_file() or (out.suffix == ".onnx" and not out.is_dir()):
        raise InputError("an export is a folder, and this is the name of a file.", source=out)
    if not out.is_dir():
        checked_output(out)
    check_free(out, [MODEL, "predict.py", "README.md"], force=force)
    fitted = load(source, embed=embed) if source else getattr(model, "model", model)
    if not hasattr(fitted, "predict"):
        raise TypeError(f"export(model, folder) takes a fitted model first; got {type(fitted).__name__}.")
    check_is_fitted(fitted)
    notes = Notes()
    # The draft is on the folder's own disk, so that its files can be moved.
    scratch = tempfile.TemporaryDirectory(prefix=".rankone-", dir=out if out.is_dir() else out.absolute().parent)
    with scratch, naming(source), progress.stage("Exporting"):
        predictor = predictor_for(fitted, threshold, coverage, notes)
        notes.add(predictor.standing_notes())
        draft = Path(scratch.name, "export").absolute()
        draft.mkdir()
        facts = _write(predictor, getattr(fitted, "target", None), draft)
        check_free(out, list(digests_in(draft)), force=force)
        return Export(folder=str(out), files=move_into(draft, out), **facts, notes=notes, row_offset=0)


def _write(predictor: Predictor, target: str | None, folder: Path) -> Record:
    """Write the files, and check them. Give the facts about them."""
    graph, settings = _graph_and_settings(predictor, folder)
    kinds = list(dict.fromkeys(source["kind"] for source in settings["inputs"]))
    readers = {column.kind: READERS[column.kind] for column in predictor.columns}
    (folder / "predict.py").write_text(script_for(readers, {kind: FEEDERS[kind] for kind in kinds}), "utf-8")
    others = digests_in(folder)
    metadata = {"classes": json.dumps(settings["classes"]), "settings": json.dumps(settings)}
    (folder / MODEL).write_bytes(graph.serialised(metadata))

    rows = Examples(predictor.columns, predictor.encoder and predictor.encoder.encoding_, folder.parent).rows()
    example = typical_row(predictor.columns)
    images = {column.name: _some_cell(rows, column.name) for column in predictor.columns if column.kind == "image"}
    *exported, result = run_script(folder, [*rows, example | images])
    facts = {
        "requires": ["numpy", "onnxruntime", *(_PACKAGES[kind] for kind in kinds if kind in _PACKAGES)],
        "columns": [column.name for column in predictor.columns],
        "outputs": list(result),
        "runs_alone": kinds == ["values"],
        "rows_checked": len(rows),
        "largest_difference": largest_difference(predictor, rows, exported),
        "rows_held": graph.n_rows_held,
        "reveals": list(revelations(predictor, graph.n_rows_held)),
    }

    shown = {"target": target, "example": example, "result": result, "requires": facts["requires"]}
    doubts = [Wording().say(note) for note in predictor.standing_notes()]
    readme = readme_for(predictor, settings, reveals=facts["reveals"], notes=doubts, **shown)
    (folder / "README.md").write_text(readme, "utf-8", "backslashreplace")
    # By these, a later export knows which files are its own to replace.
    files = others | {"README.md": digest_of(folder / "README.md").hex()}
    (folder / MODEL).write_bytes(graph.serialised(metadata | {"files": json.dumps(files)}))
    return facts


def _graph_and_settings(predictor: Predictor, folder: Path) -> tuple[Graph, Record]:
    graph = Graph()
    graph.reserve(*outputs.NAMES)
    inputs = Inputs(graph, predictor.columns, folder)
    encoding = predictor.encoder and predictor.encoder.encoding_
    rows = inputs.encoded([encoding.plain, *encoding.others]) if encoding else inputs.unencoded()
    names = outputs.add_outputs(predictor, rows)
    return graph, {
        "columns": [column_settings(column, fills_gaps=bool(encoding)) for column in predictor.columns],
        "inputs": inputs.sources,
        "outputs": names,
        "classes": list(map(str, getattr(predictor.model, "classes_", ()))),
        "batch": min(max(BATCH_ENTRIES // max(graph.largest_constant, rows.width), 1), MOST_BATCH),
    }


def _some_cell(rows: list[Record], name: str) -> Any:
    return next(row[name] for row in rows if row[name])
