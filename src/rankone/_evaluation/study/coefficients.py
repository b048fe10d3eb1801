"""A fitted model's coefficients, or its columns' effects, in the table's own units."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from rankone._evaluation.study.run import Study
from rankone._features.columns.amounts import Amount
from rankone._models.base.effects import Effect, Source
from rankone._tables.cells import as_shown, tidy


@dataclass(frozen=True)
class Coefficient:
    """What one unit of a column, and one standard deviation, add to the amount or to the score of a class."""

    column: str
    label: Any = field(metadata={"name": "class"})
    value: float
    per_sd: float


def coefficients_of(study: Study) -> tuple[list[float] | None, list[Coefficient]]:
    """List the intercepts, and the plain block's coefficients from the strongest. A model with no terms has neither."""
    encoding = study.data.features.encoding
    plain = encoding.plain
    terms = study.family.explanation.terms(study.estimator)
    if terms is None or (terms.basis and not encoding.is_plain):
        return None, []
    if terms.basis is None:
        names = plain.names
        standardised = terms.weights[:, : plain.width]
        per_unit = standardised / plain.scale
        intercepts = terms.intercepts - per_unit @ plain.centre
    else:
        names = terms.basis.get_feature_names_out(plain.names).tolist()
        standardised = terms.weights
        about_centre = np.r_[terms.intercepts, standardised[0] / terms.basis.expand(plain.scale[None])[0]]
        about_zero = terms.basis.unshift(about_centre, plain.centre)
        intercepts = about_zero[:1]
        per_unit = about_zero[None, 1:]
    # Two classes have one score, which is the second one's.
    labels = study.classes[-len(standardised) :] or [None]
    if study.seeks_first_class:
        labels = study.classes[:1]
        standardised = -standardised
        per_unit = -per_unit
        intercepts = -intercepts
    per_sd = standardised * study.metrics.spreads
    scores, places = np.unravel_index(np.argsort(-np.abs(per_sd), axis=None, kind="stable"), per_sd.shape)
    coefficients = [
        Coefficient(names[place], labels[score], float(per_unit[score, place]), float(per_sd[score, place]))
        for score, place in zip(scores, places, strict=True)
    ]
    return intercepts.tolist(), coefficients


def effects_of(study: Study) -> list[Effect] | None:
    """Work out each column's effect, with its values as a reader would know them."""
    features = study.data.features
    sources = {}
    columns = {column.name: column for column in features.encoding.plain.columns}
    owners = np.array(features.encoding.plain.sources)

    def each_source() -> Iterator[Source]:
        for name, column in columns.items():
            sources[name] = column.numbers(features.parsed[name])
            yield name, np.flatnonzero(owners == name), sources[name], column.is_ordered

    def shown(name: str, number: float) -> Any:
        column = columns[name]
        if isinstance(column, Amount):
            return column.shown(number)
        return tidy(as_shown(features.parsed[name].iloc[int((sources[name] == number).argmax())]))

    effects = study.family.explanation.effects(study.estimator, features.X, each_source())
    if effects is None:
        return None
    return [replace(effect, values=[shown(effect.column, number) for number in effect.values]) for effect in effects]
