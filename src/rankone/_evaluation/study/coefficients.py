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
    """List the intercepts, and the coefficients from the strongest. A model with no terms has neither."""
    if (terms := study.family.explanation.terms(study.estimator)) is None:
        return None, []
    (standardised, intercepts, basis) = terms
    encoder = study.data.features.encoder
    names = encoder.encoded_names_
    if basis is None:
        standardised = standardised[:, : len(names)]
        own_units = standardised / encoder.scale_
        intercepts = intercepts - own_units @ encoder.centre_
    else:
        centred = np.r_[intercepts, standardised[0] / basis._expand(encoder.scale_[None])[0]]
        intercepts, own_units = np.split(basis._unshift(centred, encoder.centre_), [1])
        own_units = own_units[None]
        names = basis.get_feature_names_out(names).tolist()
    classes = [None] if study.family.is_numeric else study.estimator.classes_.tolist()[-len(standardised) :]
    per_sd = standardised * study.metrics.spreads
    order = zip(*np.unravel_index(np.argsort(-np.abs(per_sd), axis=None, kind="stable"), per_sd.shape), strict=True)
    return intercepts.tolist(), [
        Coefficient(names[j], classes[k], float(own_units[k, j]), float(per_sd[k, j])) for k, j in order
    ]


def effects_of(study: Study) -> list[Effect] | None:
    """Work out each column's effect, with its values as a reader would know them."""
    features = study.data.features
    sources = {}
    columns = {column.name: column for column in features.encoder.columns_}
    owners = np.array(features.encoder.source_columns())

    def each_source() -> Iterator[Source]:
        for name, column in columns.items():
            sources[name] = column.numbers(features.parsed[name])
            yield name, np.flatnonzero(owners == name), sources[name], column.is_ordered

    def shown(name: str, number: float) -> Any:
        if isinstance(column := columns[name], Amount):
            return column.shown(number)
        return tidy(as_shown(features.parsed[name].iloc[int((sources[name] == number).argmax())]))

    if (effects := study.family.explanation.effects(study.estimator, features.X, each_source())) is None:
        return None
    return [replace(effect, values=[shown(effect.column, number) for number in effect.values]) for effect in effects]
