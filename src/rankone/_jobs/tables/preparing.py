"""From a source to the labelled rows, encoded for a family."""

from dataclasses import replace

import numpy as np

from rankone._core import progress
from rankone._core.messages import InputError, Note
from rankone._core.notes import Notes
from rankone._core.types import Array
from rankone._evaluation.study.class_names import MOST_POOL_ROWS, Wordings, embedding_advice, wordings_of
from rankone._evaluation.study.dataset import Dataset, Features, encode_features, labelled_dataset
from rankone._evaluation.study.family_choice import Size, choose_family, guess_notes, takes_vector_family, vector_family
from rankone._evaluation.study.multilabel import known_labels, untuned_model
from rankone._evaluation.table_pipeline import TablePipeline
from rankone._features.columns.reading import parse_all
from rankone._features.encoder import encoder_for
from rankone._features.table_encoding import TableEncoding
from rankone._features.vector_columns import with_vector_file
from rankone._jobs.tables.opening import Opened
from rankone._jobs.tables.options import Options
from rankone._models.base.family import Family
from rankone._tables.table import find_columns
from rankone._targets.reading import LabelsAsClasses, options_for_one, read_target


def with_family(data: Dataset, given: Options, notes: Notes) -> tuple[Family, Dataset]:
    """Choose the family for a table, and leave out the columns that it cannot take."""
    said: list[Note] = []
    size = Size.of(data)
    wordings = wordings_of(given.classes, data.target)
    has_prior = data.features.guesses or (any(wordings.values()) and data.features.encoding.prose_names)
    if has_prior and takes_vector_family(given.settings, data.features, size.n_rows, wordings):
        family, data = _with_prior(data, wordings)
        said += guess_notes(data.features, data.target, wordings)
    else:
        family, features = choose_family(given.settings, data.target.predicted_as, data.features, size, said)
        data = replace(data, features=features)
    notes.add(said + embedding_advice(data.features, max(data.n_classes, len(wordings)), size.n_rows))
    return family, data


def _with_prior(data: Dataset, wordings: Wordings) -> tuple[Family, Dataset]:
    pool, data = with_pool(data)
    family = vector_family(data.target.predicted_as, pool, wordings)
    classes = None if getattr(family.build({}), "known_classes", None) is None else list(wordings)
    return family, replace(data, named_classes=classes)


def with_pool(data: Dataset) -> tuple[Features, Dataset]:
    """Encode the labelled rows again beside a sample of the others, among which names settle and guesses are read."""
    features = data.features
    columns = features.encoding.columns
    is_used = _with_sample(data.target.labelled)
    try:
        parsed = parse_all(columns, features.table.frame[is_used])
    except InputError:
        # A slip in a row that is not fitted does no harm yet.
        is_used = data.target.labelled
        parsed = features.parsed
    encoding, X = TableEncoding.fitted(columns, parsed, features.encoder.embed)
    pool = replace(
        features, encoder=encoder_for(encoding, features.table.options, features.encoder.embed), X=X, parsed=parsed
    )
    labelled_rows = replace(pool, X=X[np.flatnonzero(data.target.labelled[is_used])], parsed=features.parsed)
    return pool, replace(data, features=labelled_rows)


def _with_sample(labelled: Array) -> Array:
    """Add to a mask of the labelled rows a random sample of the table."""
    is_used = labelled.copy()
    is_used[np.random.default_rng(0).permutation(len(labelled))[:MOST_POOL_ROWS]] = True
    return is_used


def model_from_names(opened: Opened, notes: Notes) -> TablePipeline | None:
    """Make a model of names or guesses, and of labels too few for a fit. Give None if those say nothing."""
    table = opened.table
    given = opened.given
    if not given.classes:
        return None
    name = find_columns(table.places, [opened.target])[0] or opened.target
    target = read_target(table.cells(name), table.options, given.settings.target_kind or "classes", is_firm=True)
    wordings = wordings_of(given.classes, target)
    if not wordings or not (any(wordings.values()) or given.columns.guess):
        return None
    is_used = _with_sample(target.labelled)
    sample = replace(with_vector_file(table, given.columns.embed, given.columns.vector_rows), given_positions=None)
    choices = given.columns.without(opened.id and table.column(opened.id, "id"))
    features = encode_features(replace(sample, frame=sample.frame[is_used]), choices, [name])
    if not takes_vector_family(given.settings, features, len(target.values), wordings):
        return None
    are_several = target.predicted_as == "labels"
    model = untuned_model(features, wordings) if are_several else vector_family("classes", features, wordings).build({})
    if not len(model.trusts):
        return None
    labels = known_labels(target, list(wordings), opened.unasked) if are_several else target.values
    model.solve(features.X[np.flatnonzero(target.labelled[is_used])], labels, np.ones(len(labels)))
    notes.add(features.notes + embedding_advice(features, len(wordings), len(target.values)))
    pipeline = TablePipeline([("encode", features.encoder), ("model", model)])
    pipeline.target = name
    return pipeline


def labelled(opened: Opened, group: str | None, notes: Notes) -> Dataset:
    """Read the target, and encode the rows that have a label."""
    table = opened.table
    settings = opened.given.settings
    is_new = opened.given.classes and find_columns(table.places, [opened.target])[0] is None
    cells = table.cells(opened.target if is_new else table.column(opened.target, "target"))
    with progress.stage("Reading the columns"):
        labels = read_target(cells, table.options, settings.target_kind, is_firm=settings.is_firm)
        if settings.kind is None and any(isinstance(note, LabelsAsClasses) for note in labels.notes):
            raise options_for_one(labels.name)
        columns = opened.given.columns.without(opened.id and table.column(opened.id, "id"))
        data = labelled_dataset(table, labels, columns, group, opened.counts)
    notes.add(data.notes)
    return data
