"""The one rule for where a job may write: never over an input, and over no other file unless it is forced.

An empty file, and what is plainly the same job's earlier output, need no forcing.
"""

import os
import zipfile
from collections.abc import Callable
from pathlib import Path

from rankone._core.messages import InputError

Place = str | os.PathLike[str]
Recogniser = Callable[[Path], bool]

_OTHER_MODELS = (".onnx", ".pkl", ".pickle", ".joblib", ".pmml", ".pt", ".pth", ".h5", ".keras", ".skops")
_DOCUMENTS = (".pdf", ".doc", ".docx", ".md", ".txt", ".png", ".svg", ".pptx")
_TABLES = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")


def checked_output(place: Place | None, *inputs: Path | None, may_be_folder: bool = False) -> Path | None:
    """Refuse, before any work is done, an output that has no folder to go in, or would replace an input."""
    if place is None:
        return None
    out = Path(place).expanduser()
    sources = [source for source in inputs if source and source.exists()]
    is_inside = any(source.resolve() in out.resolve().parents for source in sources)
    if may_be_folder and out.is_dir() and any(out.iterdir()):
        raise InputError("this folder is not empty. Remove it, or choose another name.", source=out)
    if is_inside and out.suffix.lower() in ("", ".parquet", ".pq", ".parq"):
        raise InputError("written here, it would be read as part of the folder. Choose a place outside it.", source=out)
    if out.is_dir() and not may_be_folder:
        raise InputError("this is a folder.", source=out)
    if not out.absolute().parent.is_dir():
        raise InputError("its folder does not exist.", source=out)
    if out.exists() and any(map(out.samefile, sources)):
        raise InputError("writing here would replace the input. Choose another name.", source=out)
    return out


def check_replaceable(out: Path | None, is_earlier_output: Recogniser, what: str, *, force: bool) -> None:
    """Refuse to write over a file, unless it is empty, or is an earlier output, or the user insists.

    `what` is this job's kind of output.
    """
    if out is None or force or not out.is_file() or not out.stat().st_size:
        return
    try:
        if is_earlier_output(out):
            return
    except ValueError:
        pass
    template = "this is not {what}, and writing here would erase it. Choose another name, or give {force=}."
    raise InputError(template, what=what, source=out)


def check_model_output(out: Path | None, *, force: bool) -> None:
    """Refuse to save a model over a file that is not one, or under a name such as model.onnx."""
    check_replaceable(out, is_model, "a model file", force=force)
    if out is not None and out.suffix.lower() in (*_OTHER_MODELS, *_DOCUMENTS, *_TABLES):
        template = "{out=} saves a model in rankone's own format, and not as {suffix}. End the name in .rankone."
        template += " `rankone export` then turns that into ONNX." * (out.suffix.lower() == ".onnx")
        raise InputError(template, suffix=out.suffix, source=out)


def check_report_output(out: Path | None, *, force: bool) -> None:
    """Do the same for a report."""
    check_replaceable(out, is_report, "a report", force=force)
    if out is not None and out.suffix.lower() in (*_DOCUMENTS, *_TABLES):
        raise InputError("a report is a web page. End the name in .html, and print it from a browser.", source=out)


def is_model(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, "model.json").exists()


def is_report(path: Path) -> bool:
    page = path.read_bytes()
    return page.lstrip().startswith(b"<!DOCTYPE html>") and b"<footer>Made by rankone " in page
