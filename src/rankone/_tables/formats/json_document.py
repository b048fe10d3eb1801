"""A table as one JSON document: a list of objects, Label Studio's export, or one of the forms that pandas writes."""

import json
from collections import defaultdict
from contextlib import suppress
from typing import Any

from rankone._core.messages import InputError
from rankone._tables.formats.base import Format, Source
from rankone._tables.formats.copy import CopyEditor
from rankone._tables.formats.editor import Editor
from rankone._tables.formats.json_lines import JsonLinesEditor, flattened, table_of_records
from rankone._tables.formats.text import decode
from rankone._tables.table import JSON_LINES_SUFFIXES, Table


class JsonArrayEditor(JsonLinesEditor):
    def _pieces_of(self, text: str) -> tuple[list[str], list[int]]:
        decoder = json.JSONDecoder()
        pieces = []
        end = 0
        while (start := text.find("{", end)) >= 0:
            pieces.append(text[end:start])
            end = decoder.raw_decode(text, start)[1]
            pieces.append(text[start:end])
        return [*pieces, text[end:]], list(range(1, len(pieces), 2))


class JsonDocument(Format):
    suffixes = (".json",)
    holds_types = True

    def claims(self, source: Source) -> bool:
        if source.suffix not in (*self.suffixes, *JSON_LINES_SUFFIXES):
            return False
        if source.text.lstrip().startswith("["):
            return True
        with suppress(ValueError, RecursionError):
            return source.suffix in self.suffixes and _records_in(json.loads(source.text)) is not None
        return False

    def read(self, source: Source) -> Table:
        try:
            records = _records_in(json.loads(source.text))
        except json.JSONDecodeError as error:
            raise InputError("line {line} is not valid JSON ({cause}).", line=error.lineno, cause=error.msg) from None
        except RecursionError:
            records = None
        if records is None:
            raise InputError("this JSON is not a list of objects, with one for each row.")
        rows = map(_label_studio_row, records) if _are_label_studio_tasks(records) else records
        return table_of_records(source.path, [dict(flattened(row)) for row in rows], source.options)

    def editor(self, table: Table, original: bytes) -> Editor:
        document = json.loads(decode(original, table.options.encoding)[0])
        if isinstance(document, list) and not _are_label_studio_tasks(document):
            return JsonArrayEditor(table, original)
        return CopyEditor(table, original, "rankone does not write this form of JSON", ".csv")


def _records_in(document: Any) -> list[dict[str, Any]] | None:
    """Find a document's rows, or give None if it is no table."""
    if isinstance(document, list):
        return document if all(isinstance(item, dict) for item in document) else None
    if not isinstance(document, dict) or not document:
        return None
    members = list(document.values())
    listed = [member for member in members if isinstance(member, list) and member and _records_in(member)]
    if len(listed) == 1:
        return listed[0]
    with suppress(TypeError, ValueError):
        if {"columns", "data"} <= document.keys():
            return [dict(zip(document["columns"], row, strict=True)) for row in document["data"]]
        if all(isinstance(member, list) for member in members):
            return [dict(zip(document, row, strict=True)) for row in zip(*members, strict=True)]
    if all(isinstance(member, dict) and member.keys() == members[0].keys() for member in members):
        if all(map(str.isdecimal, document)):
            return members
        return [{name: column[row] for name, column in document.items()} for row in members[0]]
    return None


def _are_label_studio_tasks(records: list[dict[str, Any]]) -> bool:
    return bool(records) and all(
        isinstance(record.get("data"), dict) and isinstance(record.get("annotations"), list) for record in records
    )


def _label_studio_row(task: dict[str, Any]) -> dict[str, Any]:
    """Give a task's id and data, and a column for each question that was answered. Answers that differ are a list."""
    answers: dict[str, list[Any]] = defaultdict(list)
    try:
        for annotation in task["annotations"]:
            for result in [] if annotation.get("was_cancelled") else annotation.get("result", []):
                value = result["value"]
                given: Any = next((value[kind] for kind in ("choices", "rating", "number") if kind in value), [])
                answers[result["from_name"]] += given if isinstance(given, list) else [given]
        distinct_answers = {name: list(dict.fromkeys(given)) for name, given in answers.items() if given}
    except (AttributeError, KeyError, TypeError):
        raise InputError("task {id} is not as Label Studio exports one.", id=task.get("id")) from None
    labels = {name: given[0] if len(given) == 1 else given for name, given in distinct_answers.items()}
    return {"id": task.get("id"), **task["data"], **labels}


JSON_DOCUMENT = JsonDocument()
